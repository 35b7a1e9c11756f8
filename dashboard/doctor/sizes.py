"""Checks that the gate holds, and that our account may read, everything that a size is worked out from."""

from collections.abc import Iterable, Iterator

from dashboard.doctor.finding import Finding, Level, failed, ok, warning
from dashboard.doctor.karmada import APPLY_RBAC, GRANT_READS, Need, allowed, needs
from queues.config import COUNTED_KINDS
from queues.core.admission.context import GateSetup
from queues.core.objects.kinds import Kinds, kind_id
from queues.core.sizing.reading import SIZED_KINDS
from queues.karmada import paths
from queues.karmada.client import ApiError, Client
from queues.karmada.discovery import discover

# What a kind's size may also be read from, in the kind's own API group.
REFERRED_TO = {
    "TrainJob.trainer.kubeflow.org": "trainingruntimes clustertrainingruntimes",
    "Workflow.argoproj.io": "workflowtemplates clusterworkflowtemplates",
}
OVERRIDE_POLICIES = needs("list watch", "policy.karmada.io", "overridepolicies clusteroverridepolicies")
WORKS = needs("get list watch", "work.karmada.io", "works")


def findings(
    client: Client, gate: GateSetup, known: Kinds, in_use: Iterable[tuple[str, str]]
) -> Iterator[Finding]:
    """`in_use` has the API version and kind of every workload."""
    ruled = {kind for kind, rule in known.rules.items() if rule.size}
    try:
        faults = [*_ungated(ruled, gate), *_unreadable(client, SIZED_KINDS | ruled, gate, in_use)]
    except ApiError as error:
        faults = [Finding("sizes", Level.UNCHECKED, str(error))]
    yield from faults or [ok("sizes", "every kind with a size rule is gated, and those in use may be read")]
    try:
        yield overrides(client)
    except ApiError as error:
        yield Finding("overrides", Level.UNCHECKED, str(error))


def _ungated(ruled: set[str], gate: GateSetup) -> Iterator[Finding]:
    for kind in sorted(ruled - gate.kinds - COUNTED_KINDS):
        yield warning(
            "sizes",
            f"{kind} has a size rule but is not in KQ_GATE_KINDS, so it can start or grow without waiting",
            "Add it to KQ_GATE_KINDS, then run `karmada-queues install`.",
        )


def _unreadable(
    client: Client, sized: frozenset[str], gate: GateSetup, in_use: Iterable[tuple[str, str]]
) -> Iterator[Finding]:
    for api_version, name in sorted(in_use):
        kind = kind_id(api_version, name)
        if kind not in sized or not (served := discover(client, api_version).get(name)):
            continue
        wanted = needs("get", kind.partition(".")[2], f"{served.plural} {REFERRED_TO.get(kind, '')}")
        if missing := _refused(client, wanted):
            text = f"this account may not {missing}, so the size of a {kind} cannot be read"
            if kind in gate.kinds:
                yield failed("sizes", f"{text}, and it waits as Unreadable", GRANT_READS)
            else:
                yield warning("sizes", text, GRANT_READS)


def overrides(client: Client) -> Finding:
    uncharged = "so the replicas and requests that an override adds are not charged"
    if missing := _refused(client, OVERRIDE_POLICIES):
        return warning("overrides", f"this account may not {missing}, {uncharged}", APPLY_RBAC)
    if not any(_has_items(client, path) for path in (paths.OVERRIDES, paths.CLUSTER_OVERRIDES)):
        return ok("overrides", "there is no override policy")
    if missing := _refused(client, WORKS):
        return warning(
            "overrides",
            f"there are override policies, but this account may not {missing}, {uncharged}",
            "Bind the role karmada-queues-overrides to this account. It can then read propagated Secrets.",
        )
    return ok("overrides", "the Works that override policies change may be read")


def _has_items(client: Client, path: str) -> bool:
    try:
        return bool(client.get(path, limit=1)["items"])
    except ApiError as error:
        if error.status == 404:
            return False
        raise


def _refused(client: Client, wanted: list[Need]) -> str:
    return ", ".join(str(need) for need in wanted if not allowed(client, need))
