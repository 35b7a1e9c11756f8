"""The member clusters, as last listed."""

import time
from collections.abc import Callable
from dataclasses import fields

from queues import models
from queues.core.admission import accounting
from queues.core.objects.clusters import Cluster, Members
from queues.karmada.reflector import Changed, Listed
from queues.worker.state.workloads import WorkloadCache

FIELDS = [field.name for field in fields(Cluster)]


class MemberClusters:
    """A cluster is lost only if a list that began after we met its name lacks it: the watch may just be late."""

    def __init__(self, ledger: WorkloadCache, list_again: Callable[[], None]) -> None:
        self._ledger, self._list_again = ledger, list_again
        self._clusters: dict[str, Cluster] | None = None
        self._gone: set[str] | None = None
        self._suspects: dict[str, float] = {}
        self.unwritten = False
        if models.FederationStatus.load().clusters_read:
            self._set({row["name"]: Cluster(**row) for row in models.Cluster.objects.values(*FIELDS)}, None)

    def take(self, message: Listed[Cluster] | Changed[Cluster]) -> None:
        clusters, gone = dict(self._clusters or {}), set(self._gone or ())
        if isinstance(message, Listed):
            kept = {name: each for name, each in clusters.items() if f"-/{name}" in message.skipped}
            clusters = kept | {each.name: each for each in message.items.values()}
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

    def failed(self) -> None:
        if self._clusters is not None:
            self._set(self._clusters, None)

    def check_strangers(self) -> None:
        strangers, self._ledger.strange_clusters = self._ledger.strange_clusters, set()
        if fresh := strangers - self._suspects.keys() - (self._gone or set()):
            self._suspects.update(dict.fromkeys(fresh, time.monotonic()))
            self._list_again()

    def _set(self, clusters: dict[str, Cluster], gone: set[str] | None) -> None:
        if (clusters, gone) == (self._clusters, self._gone):
            return
        context = self._ledger.context
        before, context.members = context.members, Members(clusters.values(), gone)
        self._clusters, self._gone, self.unwritten = clusters, gone, True
        if before is None:
            self._ledger.reconsider(lambda entry: True)
        elif _bearing(before) != _bearing(context.members):
            self._ledger.reconsider(
                lambda entry: (
                    accounting.is_duplicated(entry.binding)
                    or (entry.binding.suspended and entry.binding.targets)
                )
            )


def _bearing(members: Members) -> object:
    """What a evaluation can depend on. Room changes often, and bears only on the federation's capacity."""
    return members.lost, {
        c.name: (c.terminating, c.labels, c.topology, c.taints) for c in members.by_name.values()
    }
