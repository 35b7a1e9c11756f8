import os
from argparse import ArgumentParser, Namespace

from dashboard.cli import options
from queues import config
from queues.core.objects.binding import Binding
from queues.karmada import installation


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
            found = installation.suspended(client, scopes)
            print("Would remove the gate." if registered else "The gate is not registered.")
            print(
                *(f"Would release {binding.key}" for binding in found),
                _summary("Would release", found),
                sep="\n",
            )
            return
        print(
            "Removed the gate." if installation.unregister(client) else "The gate was not registered.",
            flush=True,
        )
        released: list[Binding] = []
        installation.release_all(client, scopes, released.extend)
        print(_summary("Released", released), "Nothing in a managed namespace is suspended.", sep="\n")


def _summary(verb: str, bindings: list[Binding]) -> str:
    text = f"{verb} {len(bindings)} {'binding' if len(bindings) == 1 else 'bindings'}."
    if kept := sum(map(_leaves_its_members, bindings)):
        text += (
            f" Workloads kept at zero that leave their members when next rescheduled: {kept}, "
            "unless Karmada's scheduler has --enable-empty-workload-propagation."
        )
    return text


def _leaves_its_members(binding: Binding) -> bool:
    divided = binding.placement is not None and not binding.placement.duplicated
    return bool(
        divided and binding.parts and binding.targets and not (binding.replicas or binding.placed_replicas)
    )
