"""The state of the leader's scheduler, rebuilt from the database so that it can be replayed."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from typing import NamedTuple

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from queues.core import orders
from queues.core.admission.dependencies import StepState
from queues.core.admission.reasons import Flag, Reason, State
from queues.core.admission.routing import Router
from queues.core.forecast import runtimes
from queues.core.forecast.job_family import job_family
from queues.core.forecast.replay import Scene
from queues.core.forecast.runtimes import RUNS_KEPT, PastRun, Runtime
from queues.core.objects.marks import StopCause
from queues.core.quota.preemptibility import RIGID, Traits
from queues.core.quota.queues import Charge
from queues.core.quota.resources import NOTHING, Resources
from queues.core.scheduler.inputs import SchedulerInputs
from queues.core.scheduler.jobs import Job, Round, Turn
from queues.core.scheduler.stored import UNSTORED, StoredScheduling
from queues.models import (
    AdmissionRecord,
    Federation,
    FederationStatus,
    Hold,
    Lease,
    Pool,
    Queue,
    Run,
    Workload,
)
from queues.services.access import Actor
from queues.services.usage import recent
from queues.services.workloads.release_requests import IN_LINE

# The reasons that the scheduler gives. A workload that waits for another reason is not given to it.
SCHEDULER_REASONS = frozenset(
    (
        *IN_LINE,
        Reason.NEVER_FITS,
        Reason.BLOCKED_BY_SERVICES,
        Reason.CANNOT_BORROW,
        Reason.QUEUE_HELD,
        Reason.FEDERATION_HELD,
    )
)
# Besides those, the replay puts work in line when its pause ends, or its steps do.
JOIN_LATER = frozenset((Reason.BACKOFF, Reason.AWAITING_DEPENDENCY))
FORECAST_REASONS = SCHEDULER_REASONS | JOIN_LATER
# How the name of a what-if's own workload begins. No binding's name has a colon.
NEW = "new:"
MOST_RUNS_READ = 20_000
MOST_FAMILIES_NAMED = 500


class Row(NamedTuple):
    """A workload, without the cost of a model instance."""

    key: str
    namespace: str
    kind: str
    name: str
    uid: str
    binding_uid: str
    queue: str
    home: str
    priority: int
    state: str
    reason: str
    service: bool
    since: datetime
    released_at: datetime | None
    expected_runtime: float | None
    flags: str
    placed_at: datetime | None
    runtime_left: float | None
    retry_at: datetime | None
    stopped: str
    stop_method: str
    demand: Resources
    charged: Resources
    wants: Resources
    traits: Traits = RIGID
    scheduling: StoredScheduling = UNSTORED

    @property
    def waits(self) -> bool:
        return self.state == State.PENDING and bool(self.wants)

    @property
    def began(self) -> datetime:
        """When its run was released. Growth is released later, and is no new run."""
        released = self.released_at or self.since
        return min(released, self.placed_at or released)

    @property
    def gives_way(self) -> bool:
        """Its room is about to come free. A requeued job would take it again, and a sleep may keep some."""
        stopping = self.reason == Reason.STOPPING and self.stopped in (
            StopCause.NOT_STARTED,
            StopCause.TIME_LIMIT,
        )
        return stopping and Flag.STOP_UNCONFIRMED not in self.flags

    @property
    def never_ends(self) -> bool:
        return (self.service or (self.waits and not self.traits.is_elastic_job)) and not self.gives_way

    @property
    def is_preempted(self) -> bool:
        return bool(self.scheduling.leaving and self.charged and self.stopped in ("", StopCause.PREEMPTED))

    def charge(self) -> Charge:
        stored = self.scheduling
        leaving = stored.leaving if self.gives_way or self.is_preempted else NOTHING
        return Charge(
            self.queue,
            self.charged,
            self.never_ends,
            self.traits,
            self.priority,
            stored.started,
            leaving,
            stored.grew_at,
        )


def active() -> QuerySet[Workload]:
    """The workloads that can want or hold room."""
    return Workload.objects.filter(state__in=[State.PENDING, State.RELEASED, State.RUNNING])


@dataclass(slots=True)
class Settings:
    """All that admins set and that bears on a replay."""

    federation: Federation
    queues: dict[str, Queue]
    # The names of the held queues, and "" if the federation is held.
    held: set[str]
    pools: dict[str, Pool]

    @classmethod
    def read(cls) -> "Settings":
        holds = Hold.objects.filter(scope__in=[Hold.Scope.FEDERATION, Hold.Scope.QUEUE])
        queues = {queue.name: queue for queue in Queue.objects.all()}
        pools = {pool.name: pool for pool in Pool.objects.all()}
        return cls(Federation.load(), queues, set(holds.values_list("target", flat=True)), pools)

    def copy(self) -> "Settings":
        queues = {name: copy(queue) for name, queue in self.queues.items()}
        return Settings(copy(self.federation), queues, set(self.held), dict(self.pools))

    def same_as(self, other: "Settings") -> bool:
        """Of two that were read from the database, where each edit raises a version."""
        return (self._versions(), self.held, self.selectors) == (
            other._versions(),
            other.held,
            other.selectors,
        )

    def _versions(self) -> dict[str, tuple[int, int]]:
        rows: dict[str, Queue | Federation] = {**self.queues, "": self.federation}
        return {name: (row.pk, row.version) for name, row in rows.items()}

    @property
    def selectors(self) -> dict[str, str]:
        return {name: pool.selector for name, pool in self.pools.items()}

    @property
    def preempt(self) -> bool:
        """Whether any work can be preempted under them."""
        return any(queue.guarantee or queue.preempt_lower_priority for queue in self.queues.values())

    @property
    def timings(self) -> dict[str, tuple[int | None, int | None]]:
        """The time limit and the start timeout of each queue that has either."""
        both = {name: (q.max_runtime_seconds, q.start_timeout_seconds) for name, q in self.queues.items()}
        return {name: limits for name, limits in both.items() if any(limits)}

    def router(self) -> Router:
        return Router(queue.as_core(held=False) for queue in self.queues.values())


class Snapshot:
    """Queues, holds and workloads as stored now. A what-if edits this copy, and never saves it.

    It is read outside a transaction, which on SQLite would take the leader's write lock.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self.status = FederationStatus.load()
        self._adopt(settings or Settings.read())
        self.rows = {row.key: self._with_own_limit(row) for row in _rows()}
        # By key: the keys of the steps that it still waits for. A step that does not exist has the key "".
        self.steps = dict(_steps())
        lease = Lease.load()
        self._round = Round(lease.round, frozenset(lease.served))
        turns = AdmissionRecord.objects.filter(turn_since__isnull=False).values_list(
            "uid", "turn_since", "turn_round"
        )
        self._turns = {uid: Turn(since or 0, number or 0) for uid, since, number in turns}

    def copy(self, settings: Settings | None = None) -> "Snapshot":
        """One that can be edited apart from this, and that has `settings` if they are given."""
        other = copy(self)
        other.rows, other.steps = dict(self.rows), dict(self.steps)
        other._adopt(settings or self.settings.copy())
        return other

    def _adopt(self, settings: Settings) -> None:
        self.settings = settings
        self.federation, self.queues, self.held = settings.federation, settings.queues, settings.held
        # If an order plugin has failed in the leader, the leader uses the default order, so the replay must too.
        for queue in self.queues.values():
            if queue.order in self.status.plugin_faults:
                queue.order = orders.DEFAULTS[orders.JOB_ORDERS]
        if self.federation.order in self.status.plugin_faults:
            self.federation.order = orders.DEFAULTS[orders.QUEUE_ORDERS]

    @property
    def is_settled(self) -> bool:
        """Whether the leader has seen every edit, and has nothing left to release, now or once victims stop."""
        return self.status.revision == self.federation.revision and not any(
            row.reason in (Reason.AWAITING_TURN, Reason.PREEMPTING) or row.is_preempted
            for row in self.rows.values()
        )

    def shows(self, actor: Actor, key: str) -> bool:
        """A what-if's own workloads have no binding, and were checked as they were added."""
        row = self.rows.get(key)
        return row is not None and (not row.binding_uid or actor.sees_work(key, row.home))

    def inputs(self) -> SchedulerInputs:
        rows = self.rows.values()
        queues = [queue.as_core(held=name in self.held) for name, queue in self.queues.items()]
        return SchedulerInputs(
            queues=queues,
            jobs=[self._job(row) for row in rows if row.reason in SCHEDULER_REASONS and row.waits],
            charges={r.key: r.charge() for r in rows if r.charged},
            federation=recent.remembering(
                self.federation.as_core(held="" in self.held, status=self.status), queues
            ),
            round=self._round,
        )

    def present(self) -> Scene:
        """A scene for a replay in which no job ends."""
        preempted = [row.key for row in self.rows.values() if row.is_preempted]
        first_waited = {
            key: since for key, row in self.rows.items() if (since := row.scheduling.first_waited)
        }
        return Scene(self.inputs(), preempted=preempted, first_waited=first_waited)

    def scene(self) -> Scene:
        ending = [row for row in self.rows.values() if not row.service]
        started = {
            row.key: row.began.timestamp() for row in ending if row.state != State.PENDING or row.placed_at
        }
        limits = {row.key: limit for row in ending if (limit := self.limit(row)) is not None}
        limits |= {row.key: 0 for row in self.rows.values() if row.gives_way}
        retries = [
            (row.retry_at.timestamp(), self._job(row))
            for row in self.rows.values()
            if row.reason == Reason.BACKOFF and row.retry_at and row.waits
        ]
        dependents = [
            (self._job(row), steps)
            for key, steps in self.steps.items()
            if (row := self.rows.get(key)) and row.reason == Reason.AWAITING_DEPENDENCY and row.waits
        ]
        return replace(
            self.present(),
            runtimes=_runtimes(ending),
            started=started,
            limits=limits,
            retries=retries,
            dependents=dependents,
        )

    def _job(self, row: Row) -> Job:
        return job_of(row, row.since.timestamp(), self._turns.get(row.binding_uid))

    def _queue_limit(self, row: Row) -> int | None:
        return queue.max_runtime_seconds if (queue := self.queues.get(row.queue)) else None

    def _with_own_limit(self, row: Row) -> Row:
        """Drop a limit that is just its queue's, so that the row follows a what-if that changes that one."""
        inherited = row.runtime_left and row.runtime_left == self._queue_limit(row)
        return row._replace(runtime_left=None) if inherited else row

    def limit(self, row: Row) -> float | None:
        """The seconds from its release until it is stopped. None if it has no limit, or would run past it."""
        limits = [each for each in (row.runtime_left, self._queue_limit(row)) if each is not None]
        if not limits or row.reason == Reason.STOPPING or (row.placed_at and not row.stop_method):
            return None
        placing = (row.placed_at - row.began).total_seconds() if row.placed_at else 0
        return placing + min(limits)


def job_of(row: Row | Workload, since: float, turn: Turn | None = None) -> Job:
    traits, stored = (
        (row.traits, row.scheduling)
        if isinstance(row, Row)
        else (row.core_traits, StoredScheduling(**row.scheduling))
    )
    kept = turn, traits, stored.whole, stored.claim, stored.job_options()
    return Job(row.key, row.queue, row.wants, row.demand, row.priority, since, row.service, *kept)


def _rows() -> Iterator[Row]:
    # Most workloads share a few sizes, so each is decoded, and kept in memory, once.
    amount = cache(json.loads)
    read_traits = cache(lambda text: Traits(**json.loads(text)))
    read_stored = cache(lambda text: StoredScheduling(**json.loads(text)))
    texts = [Cast(name, TextField()) for name in Row._fields[-5:]]
    for *plain, demand, charged, wants, traits, stored in active().values_list(*Row._fields[:-5], *texts):
        sizes = amount(demand), amount(charged), amount(wants)
        yield Row._make((*plain, *sizes, read_traits(traits), read_stored(stored)))


def _steps() -> Iterator[tuple[str, frozenset[str]]]:
    for key, stored in Workload.objects.filter(reason=Reason.AWAITING_DEPENDENCY).values_list(
        "key", "dependencies"
    ):
        yield (
            key,
            frozenset(step for _, state, step in stored.get("after", ()) if state != StepState.SUCCEEDED),
        )


def _runtimes(rows: Sequence[Row]) -> dict[str, Runtime]:
    families = [job_family(row.namespace, row.kind, row.name) for row in rows]
    history = _history(set(families))

    @cache
    def estimate(queue: str, like: str, expected: float | None) -> Runtime | None:
        return runtimes.estimate(expected, history.get((queue, like), ()))

    return {
        row.key: runtime
        for row, like in zip(rows, families, strict=True)
        if (runtime := estimate(row.queue, like, row.expected_runtime))
    }


def _history(families: set[str]) -> dict[tuple[str, str], list[PastRun]]:
    runs = Run.objects.order_by("-ended").values_list("queue", "job_family", "seconds", "expected")
    if len(families) <= MOST_FAMILIES_NAMED:
        runs = runs.filter(job_family__in=families)
    history: dict[tuple[str, str], list[PastRun]] = defaultdict(list)
    for queue, like, seconds, expected in runs[:MOST_RUNS_READ]:
        if len(past := history[queue, like]) < RUNS_KEPT:
            past.append(PastRun(seconds, expected))
    return history
