"""Propagation policies, and which of them are held by their annotation."""

from collections.abc import Collection
from typing import NamedTuple

from queues.core.names import CLUSTER_SCOPE
from queues.core.objects import template
from queues.core.objects.binding import Ref
from queues.karmada import paths
from queues.karmada.client import ApiError, Json
from queues.karmada.objects import Reader
from queues.karmada.reflector import Changed, Listed
from queues.worker.state.info import WorkloadInfo
from queues.worker.state.workloads import WorkloadCache


class Policy(NamedTuple):
    version: int
    hold: str | None


def read_policy(raw: Json) -> Policy:
    return Policy(int(raw["metadata"]["resourceVersion"]), template.read_hold(raw))


class Policies:
    def __init__(self, reader: Reader, ledger: WorkloadCache) -> None:
        self._reader, self._ledger = reader, ledger
        self.known: dict[str, Policy] = {}
        self.unwritten: set[str] = set()

    def take(self, message: Listed[Policy] | Changed[Policy], *, cluster_scoped: bool) -> None:
        if isinstance(message, Changed):
            self._hear({message.key: message.item})
            return
        in_scope = {key for key in self.known if key.startswith(f"{CLUSTER_SCOPE}/") == cluster_scoped}
        self._hear({**dict.fromkeys(in_scope - message.skipped), **message.items})

    def confirm(self, entries: Collection[WorkloadInfo]) -> dict[str, ApiError]:
        """Fetch the policies of these bindings, as the watch may lag behind one that was held a moment ago.

        Returns the errors of those that could not be read just now. One that does not exist holds nothing.
        """
        keys = {e.binding.policy for e in entries if e.watched or e.binding.policy not in self.known} - {""}
        refs = {_ref(key): key for key in keys}
        found = {refs[ref]: result for ref, result in self._reader.read(refs, read_policy).items()}
        self._hear({key: result for key, result in found.items() if isinstance(result, Policy)})
        return {key: result for key, result in found.items() if isinstance(result, ApiError)}

    def _hear(self, policies: dict[str, Policy | None]) -> None:
        holds, moved = self._ledger.context.annotated_policies, set()
        for key, policy in policies.items():
            before = self.known.get(key)
            if policy is None:
                self.known.pop(key, None)
            elif before is None or policy.version > before.version:
                self.known[key] = policy
            else:
                continue
            hold = policy.hold if policy else None
            if hold != holds.pop(key, None):
                moved.add(key)
            if hold is not None:
                holds[key] = hold
            if key in moved or (before is None) != (policy is None):
                self.unwritten.add(key)
        if moved:
            self._ledger.reconsider(lambda entry: entry.binding.suspended and entry.binding.policy in moved)


def _ref(key: str) -> Ref:
    namespace, _, name = key.partition("/")
    kind = "ClusterPropagationPolicy" if namespace == CLUSTER_SCOPE else "PropagationPolicy"
    return Ref(paths.POLICY_API, kind, namespace, name)
