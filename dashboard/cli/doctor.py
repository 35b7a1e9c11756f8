import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from dashboard import storage
from dashboard.cli import options
from dashboard.cli.django import database
from dashboard.doctor import endings, gate, karmada, pitfalls, readiness, sizes, tenants
from dashboard.doctor.finding import Finding, Level, failed, unchecked
from queues import config
from queues.core.admission.reasons import Flag
from queues.core.errors import UserError
from queues.core.objects.kinds import Kinds

KARMADA_CHECKS = (
    "karmada",
    "permissions",
    "registration",
    "certificate",
    "gate",
    "volumes",
    "gpus",
    "endings",
    "readiness",
    "sizes",
    "overrides",
    "tenants",
)
REMEDY = "Check that Karmada's API server runs, and that the kubeconfig is for it and has our RBAC."


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if a check fails. A warning does not change it."
    options.add_kubeconfig(parser)


def run(arguments: Namespace) -> None:
    missing = storage.why_missing()
    with database():
        from dashboard.doctor import own

        found = [_show(each) for each in own.findings(missing)]
        blind, in_use = own.kinds_in_use(Flag.ROUTED_BY_NAMESPACE), own.kinds_in_use()
        found += map(_show, _in_karmada(arguments, blind, in_use, own.kind_rules()))
    if failures := [each.check for each in found if each.level == Level.FAILED]:
        print(f"\nFailed: {', '.join(failures)}.")
        sys.exit(1)
    print("\nNo check failed.")


def _in_karmada(
    arguments: Namespace, blind: list[tuple[str, str]], in_use: list[tuple[str, str]], known: Kinds
) -> Iterator[Finding]:
    settings, due = config.load(), list(KARMADA_CHECKS)
    try:
        with options.karmada(arguments) as client:
            yield karmada.version(client)
            due.pop(0)
            yield from karmada.permissions(client, blind, observe_only=settings.observe_only)
            due.pop(0)
            for finding in gate.findings(client, settings):
                due.remove(finding.check)
                yield finding
            yield from pitfalls.findings(client)
            yield from endings.findings(client, known)
            yield readiness.finding(client)
            yield from sizes.findings(client, settings.gate, known, in_use)
            yield tenants.finding(client)
    except UserError as error:
        yield failed(due[0], str(error), REMEDY)
        yield from unchecked("Karmada", *due[1:])


def _show(finding: Finding) -> Finding:
    print(f"{finding.level:<10}{finding.check:<14}{' '.join(finding.text.split())}")
    if finding.remedy:
        print(f"{'':<24}-> {finding.remedy}")
    return finding
