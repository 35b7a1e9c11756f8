import os
from argparse import ArgumentParser, Namespace

from dashboard.cli import options, uninstall_holds
from queues import config
from queues.core.admission.scope import Scope
from queues.core.objects.binding import Binding
from queues.karmada import installation, job_readiness
from queues.karmada.client import Client


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dry-run", action="store_true", help="list what would be released, and change nothing"
    )
    options.add_kubeconfig(parser)


def run(arguments: Namespace) -> None:
    configured = config.load().gate.scope
    with options.karmada(arguments) as client:
        installation.require_karmada(client)
        registered = installation.registered(client)
        # The registration knows which namespaces were ours, even in a shell that lacks the settings.
        scopes = [registered.scope] if registered else []
        if not registered or os.environ.get("KQ_NAMESPACE_SELECTOR"):
            scopes.append(configured)
        if arguments.dry_run:
            found = installation.held_back(client, scopes)
            print("Would remove the gate." if registered else "The gate is not registered.")
            _list(client, "Would release", found, only_held=False)
            print(_summary("Would release", found))
            _name_zeros_left(client, scopes, "Would leave")
            if job_readiness.is_installed(client):
                print("Would remove our status reflection for Jobs.")
            return
        print(
            "Removed the gate." if installation.unregister(client) else "The gate was not registered.",
            flush=True,
        )
        released: list[Binding] = []
        try:
            installation.release_all(client, scopes, released.extend)
        finally:
            # Holds outlast the release, so they are read afterwards, where they cannot delay it.
            _list(client, "Released", released, only_held=True)
        print(_summary("Released", released), "Nothing in a managed namespace is suspended.", sep="\n")
        _name_zeros_left(client, scopes, "Left")
        if job_readiness.remove(client):
            print("Removed our status reflection for Jobs.")


def _list(client: Client, verb: str, bindings: list[Binding], *, only_held: bool) -> None:
    holds = uninstall_holds.find(client, bindings)
    for key in dict.fromkeys(binding.key for binding in bindings):
        if key in holds.marks:
            print(f"{verb} {key} [{'; '.join(holds.marks[key])}]")
        elif not only_held:
            print(f"{verb} {key}")
    if holds.marks:
        print(f"Held or gated, as marked: {len(holds.marks)}.")
    for gap in holds.gaps:
        print(gap)


def _summary(verb: str, bindings: list[Binding]) -> str:
    text = f"{verb} {len(bindings)} {'binding' if len(bindings) == 1 else 'bindings'}."
    if woken := [binding.key for binding in bindings if installation.must_wake(binding)]:
        text += (
            " Our sleepers are woken first, as at zero Karmada would delete them and their volumes "
            f"from the members: {', '.join(woken)}."
        )
    if kept := sum(map(installation.is_kept_at_zero, bindings)):
        text += (
            f" Workloads kept at zero that leave their members when next rescheduled: {kept}, "
            "unless Karmada's scheduler has --enable-empty-workload-propagation. Their propagated volumes go too."
        )
    return text


def _name_zeros_left(client: Client, scopes: list[Scope], verb: str) -> None:
    if left := installation.zeros_left_suspended(client, scopes):
        print(
            f"{verb} suspended at zero, in unmanaged namespaces and with no mark of ours: "
            f"{', '.join(binding.key for binding in left)}. Scale each up before you release its binding, "
            "as at zero Karmada would delete it and its volumes from the members."
        )
