"""The member clusters, as last listed."""

from collections.abc import Callable
from dataclasses import fields

from queues import models
from queues.core.admission.footprint import Per
from queues.core.objects.clusters import Cluster, Members
from queues.core.quota.pools import Pool
from queues.karmada.reflector import Changed, Listed
from queues.worker.state.workloads import WorkloadCache

FIELDS = [field.name for field in fields(Cluster)]


class MemberClusters:
    """A binding may name a cluster that the watch has yet to report. So that cluster is only a suspect, and
    counts as lost once a list that began after we first saw its name lacks it."""

    def __init__(self, workloads: WorkloadCache, list_again: Callable[[], None]) -> None:
        self._workloads, self._list_again = workloads, list_again
        self._clusters: dict[str, Cluster] | None = None
        self._gone: set[str] | None = None
        self._suspects: dict[str, float] = {}
        self.unwritten = False
        if models.FederationStatus.load().clusters_read:
            self._set({row["name"]: Cluster(**row) for row in models.Cluster.objects.values(*FIELDS)}, None)

    def on_update(self, message: Listed[Cluster] | Changed[Cluster]) -> None:
        clusters, gone = dict(self._clusters or {}), set(self._gone or ())
        if isinstance(message, Listed):
            clusters = {each.name: each for each in message.items.values()}
            gone.update(name for name, met in self._suspects.items() if met < message.started)
        elif message.item:
            clusters[message.item.name] = message.item
        else:
            clusters.pop(name := message.key.partition("/")[2], None)
            gone.add(name)
        self._suspects = {
            name: met for name, met in self._suspects.items() if name not in gone | clusters.keys()
        }
        self._set(clusters, gone - clusters.keys())

    def on_error(self) -> None:
        if self._clusters is not None:
            self._set(self._clusters, None)

    def use_pools(self, pools: tuple[Pool, ...]) -> None:
        context = self._workloads.context
        if pools == context.pools:
            return
        context.pools = pools
        if self._clusters is not None:
            context.members, self.unwritten = Members(self._clusters.values(), self._gone, pools), True
        self._workloads.reconsider(lambda info: True)

    def check_unknown(self) -> None:
        if fresh := self._workloads.take_unknown_clusters() - self._suspects.keys() - (self._gone or set()):
            self._suspects.update(dict.fromkeys(fresh, self._workloads.clock.monotonic()))
            self._list_again()

    def _set(self, clusters: dict[str, Cluster], gone: set[str] | None) -> None:
        if (clusters, gone) == (self._clusters, self._gone):
            return
        context = self._workloads.context
        before, context.members = context.members, Members(clusters.values(), gone, context.pools)
        self._clusters, self._gone, self.unwritten = clusters, gone, True
        if before is None:
            self._workloads.reconsider(lambda info: True)
            return
        if _openings(before) != _openings(context.members):
            self._workloads.reconsider(lambda info: info.binding.suspended)
        if moved := _moved(before, context.members):
            self._workloads.reconsider(
                lambda info: (
                    info.binding.steered
                    or not info.binding.scheduled
                    or any(t.cluster in moved for t in (*info.binding.targets, *info.binding.evictions))
                )
            )
        if _placement_facts(before) != _placement_facts(context.members):
            self._workloads.reconsider(
                lambda info: (
                    info.binding.duplicated
                    or info.evaluation.footprint.per is not Per.REPLICA
                    or (info.binding.suspended and info.binding.targets)
                )
            )


def _moved(before: Members, after: Members) -> set[str]:
    """If there are pools: the clusters that have joined, left, or gone to another pool."""
    was, now = ({(name, each.pool_of(name)) for name in each.by_name} for each in (before, after))
    return {name for name, _ in was ^ now} if after.pool_names else set()


def _openings(members: Members) -> object:
    """What decides whether any cluster takes the work that waits."""
    return {
        c.name: (c.ready, c.terminating, c.labels, c.topology, c.taints, c.apis)
        for c in members.by_name.values()
    }


def _placement_facts(members: Members) -> object:
    """What an evaluation can depend on. Room changes often, and bears only on the federation's capacity."""
    return members.lost, {
        c.name: (c.terminating, c.labels, c.topology, c.taints, c.nodes, c.apis)
        for c in members.by_name.values()
    }
