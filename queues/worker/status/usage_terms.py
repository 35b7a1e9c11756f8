"""Recording each queue's ancestors and guarantee as they change, so that a later edit does not rewrite the past."""

from queues.core.quota.queues import Federation
from queues.core.quota.tree import QuotaScope
from queues.core.usage.records import row_id
from queues.models import bulk
from queues.models.usage import UsageTerms
from queues.worker.state.workloads import WorkloadCache
from queues.worker.status.rows import Row


class TermsRecorder:
    def __init__(self, workloads: WorkloadCache) -> None:
        self._workloads = workloads
        # By queue.
        self._open: dict[str, Row] = {}
        self._unwritten: dict[str, Row] = {}
        # The leader makes a new one each time that it configures the quota tree.
        self._federation: Federation | None = None

    def load(self) -> None:
        self._open = {row["queue"]: dict(row) for row in UsageTerms.objects.filter(end=None).values()}

    def observe(self, now: int) -> None:
        context, tree = self._workloads.context, self._workloads.scheduler.quota
        if context.federation is self._federation:
            return
        self._federation = context.federation
        current = {name: terms for name in context.router.queues if (terms := terms_of(tree.scope(name)))}
        for name, row in list(self._open.items()):
            if name not in current or row != row | current[name]:
                self._unwritten[row["id"]] = self._open.pop(name) | {"end": now}
        for name in current.keys() - self._open.keys():
            row = {"id": row_id(name, now), "queue": name, **current[name], "start": now, "end": None}
            self._open[name] = self._unwritten[row["id"]] = row

    def write(self) -> None:
        bulk.insert(UsageTerms, list(self._unwritten.values()), replace=True)
        self._unwritten = {}


def terms_of(scope: QuotaScope) -> Row | None:
    parents = [each.name for each in scope.path() if each.parent][:0:-1]
    terms = {"parents": parents, "guarantee": dict(scope.guarantee), "contested": sorted(scope.contested)}
    return terms if any(terms.values()) else None
