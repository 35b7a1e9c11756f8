"""Propagation policies, and which of them are held by their annotation."""

from collections.abc import Collection

from queues.core.names import CLUSTER_SCOPE
from queues.core.objects.binding import Ref
from queues.karmada import paths
from queues.karmada.client import ApiError
from queues.karmada.objects import Reader
from queues.karmada.reflector import Changed, Listed
from queues.worker.cache.informers import Policy, read_policy
from queues.worker.state.info import WorkloadInfo
from queues.worker.state.workloads import WorkloadCache


class Policies:
    def __init__(self, reader: Reader, workloads: WorkloadCache) -> None:
        self._reader, self._workloads = reader, workloads
        self.known: dict[str, Policy] = {}
        self.unwritten: set[str] = set()

    def on_update(self, message: Listed[Policy] | Changed[Policy], *, cluster_scoped: bool) -> None:
        if isinstance(message, Changed):
            self._store({message.key: message.item})
            return
        in_scope = {key for key in self.known if key.startswith(f"{CLUSTER_SCOPE}/") == cluster_scoped}
        if message.restored:
            self._store(dict.fromkeys(in_scope))
        self._store({**dict.fromkeys(in_scope), **message.items})

    def confirm(self, infos: Collection[WorkloadInfo]) -> dict[str, ApiError]:
        """Fetch the policies of these bindings, as the watch may lag behind one that was held a moment ago.

        Returns the errors of those that could not be read just now. One that does not exist holds nothing.
        """
        keys = {i.binding.policy for i in infos if i.watched or i.binding.policy not in self.known} - {""}
        refs = {_ref(key): key for key in keys}
        found = {refs[ref]: result for ref, result in self._reader.read(refs, read_policy).items()}
        self._store({key: result for key, result in found.items() if isinstance(result, Policy)})
        return {key: result for key, result in found.items() if isinstance(result, ApiError)}

    def _store(self, policies: dict[str, Policy | None]) -> None:
        holds, moved = self._workloads.context.annotated_policies, set()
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
            self._workloads.reconsider(lambda info: info.binding.suspended and info.binding.policy in moved)


def _ref(key: str) -> Ref:
    namespace, _, name = key.partition("/")
    kind = "ClusterPropagationPolicy" if namespace == CLUSTER_SCOPE else "PropagationPolicy"
    return Ref(paths.POLICY_API, kind, namespace, name)
