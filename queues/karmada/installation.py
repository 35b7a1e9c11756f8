"""Putting the gate in front of Karmada, and taking it away again. Neither needs the database."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from queues.core.admission import patches
from queues.core.admission.context import GateSetup
from queues.core.admission.scope import Scope
from queues.core.errors import UserError
from queues.core.names import CLUSTER_SCOPE
from queues.core.objects import binding as bindings
from queues.core.objects.binding import Binding
from queues.core.objects.kinds import Kinds
from queues.karmada import patching, paths, probe, registration
from queues.karmada.client import ApiError, Client
from queues.karmada.registration import Address
from queues.karmada.scale import Scaler

# Long enough for the API server to stop calling a gate that has just been removed.
PAUSE_BETWEEN_LISTS = 1.0
MOST_ROUNDS = 20


def install(client: Client, setup: GateSetup, address: Address) -> list[str]:
    """Register the gate, only if the API server can reach it. Returns the managed namespaces."""
    require_karmada(client)
    if problem := probe.why_unreachable(client, address):
        raise UserError(f"Karmada cannot reach the gate at {address.url}, so nothing was changed: {problem}")
    registration.put(client, registration.build(setup, address))
    managed = managed_namespaces(client, [setup.scope])
    if managed and (problem := probe.why_ungated(client, managed[0])):
        raise UserError(f"The gate is registered, but is not holding new work in {managed[0]}: {problem}")
    return managed


def require_karmada(client: Client) -> None:
    if client.find(paths.WORK) is None:
        raise UserError(
            f"{client.server} serves no ResourceBindings. Use the kubeconfig of Karmada's API server."
        )


def registered(client: Client) -> GateSetup | None:
    raw = client.find(registration.PATH)
    return registration.read(raw) if raw else None


def unregister(client: Client) -> bool:
    client.delete(f"{paths.WEBHOOKS}/{probe.PROBE}")
    return client.delete(registration.PATH)


def managed_namespaces(client: Client, scopes: Iterable[Scope]) -> list[str]:
    """Sorted, with the cluster scope first if it is managed."""
    labels: dict[str, dict[str, str]] = {
        raw["metadata"]["name"]: raw["metadata"].get("labels") or {}
        for raw in client.items(paths.NAMESPACES, metadata_only=True)
        if "deletionTimestamp" not in raw["metadata"]
    } | {CLUSTER_SCOPE: {}}
    return sorted({name for scope in scopes for name in labels if scope.covers(name, labels[name])})


def suspended(client: Client, scopes: Iterable[Scope]) -> list[Binding]:
    """The bindings that are suspended in the managed namespaces, whoever suspended them."""
    managed = set(managed_namespaces(client, scopes))
    return [each for each in _bindings(client) if each.suspended and each.namespace in managed]


def held_back(client: Client, scopes: Iterable[Scope]) -> list[Binding]:
    """The bindings that we hold back, whole or in part. A mark of ours counts in any namespace."""
    managed = set(managed_namespaces(client, scopes))
    return [each for each in _bindings(client) if _is_ours(each, managed)]


def zeros_left_suspended(client: Client, scopes: Iterable[Scope]) -> list[Binding]:
    """The gate may have kept these while their namespaces were managed, but nothing on them shows it."""
    managed = set(managed_namespaces(client, scopes))
    return [each for each in _bindings(client) if is_kept_at_zero(each) and not _is_ours(each, managed)]


def _bindings(client: Client) -> Iterator[Binding]:
    listed = (raw for path in (paths.BINDINGS, paths.CLUSTER_BINDINGS) for raw in client.items(path))
    return (bindings.read(raw, Kinds()) for raw in listed)


def _is_ours(binding: Binding, managed: set[str]) -> bool:
    marked = binding.is_altered or binding.holds_edits or binding.edit_held
    return bool(marked) or (binding.suspended and binding.namespace in managed)


def is_kept_at_zero(binding: Binding) -> bool:
    """Only its suspension keeps it on its members, and we did not put it to sleep."""
    at_zero = not (binding.replicas or binding.placed_replicas)
    return bool(binding.suspended and at_zero and binding.parts and binding.targets and not binding.asleep)


def must_wake(binding: Binding) -> bool:
    """We put it to sleep, and if it were released so, Karmada would take it and its volumes off members."""
    return bool(binding.asleep and binding.parts)


def release_all(client: Client, scopes: list[Scope], report: Callable[[list[Binding]], None]) -> None:
    """Release until two lists in a row find nothing suspended. `report` is given each batch that went."""
    scaler = Scaler(client)

    def release(binding: Binding) -> str:
        """Returns why it is still suspended, or ""."""
        try:
            if binding.asleep and must_wake(binding):
                scale, keep = scaler.read(binding.resource), binding.asleep.keep
                if scale and scale.replicas <= keep:
                    scaler.write(scale, binding.asleep.replicas)
                if binding.replicas <= keep or (scale and scale.replicas <= keep):
                    return "it was woken, but Karmada has not yet updated its binding"
            if binding.resuming:
                patching.apply(client, binding, patches.unsuspend(binding.resuming))
                return (
                    "its workload was resumed, but its binding is not yet as Karmada would have it"
                    if binding.suspended
                    else ""
                )
            patching.apply(client, binding, patches.release(binding))
        except ApiError as error:
            return str(error)
        return ""

    clean_lists, problem = 0, ""
    for _ in range(MOST_ROUNDS):
        held = held_back(client, scopes)
        clean_lists = 0 if held else clean_lists + 1
        if clean_lists == 2:
            return
        with ThreadPoolExecutor(8) as pool:
            outcomes = list(zip(held, pool.map(release, held), strict=True))
        report([binding for binding, error in outcomes if not error])
        problem = next((f"{binding.key}: {error}" for binding, error in outcomes if error), problem)
        time.sleep(PAUSE_BETWEEN_LISTS)
    cause = problem or "something keeps suspending them"
    raise UserError(f"The gate is removed, but some bindings are still suspended. Run this again. {cause}")
