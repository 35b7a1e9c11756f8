"""What a what-if's answer says of one workload."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from queues.core.admission import messages
from queues.core.admission.messages import Facts
from queues.core.admission.reasons import PendingReason, Reason
from queues.core.forecast.prospects import Prospect
from queues.core.forecast.replay import Replay
from queues.core.quota import pools
from queues.core.quota.preemptibility import Terms
from queues.core.quota.queues import Queue
from queues.core.quota.resources import NOTHING, Resources
from queues.core.quota.tree import Standing
from queues.core.scheduler import asks
from queues.core.scheduler.asks import Ask
from queues.services.access import Actor
from queues.services.forecast.outlook import Eta, outlook_of, without_prospect
from queues.services.forecast.snapshot import JOIN_LATER, Row, Snapshot

_STANDINGS = {
    Standing.ENTITLED: "entitled",
    Standing.ENTITLED_ABOVE: "entitled-above",
    Standing.BORROWER: "borrower",
}
_NO_CLUSTER = "the clusters that its policy reaches and its queue may use could not hold it, even when empty"


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    queue: str
    # It is one of the question's own workloads.
    hypothetical: bool
    # Why it would wait. Both are empty if it would be released now.
    reason: str
    message: str
    position: int | None
    queue_position: int | None
    eta: Eta
    # Its right to the room: a value of `_STANDINGS`. Empty if no guarantee bears on what it wants.
    standing: str
    # Whether it could be stopped or shrunk for other work, once it runs.
    preemptible: bool
    # Elastic work may get fewer pods now than it wants, and wait for the rest.
    pods_wanted: int
    pods_released: int
    # The keys of the workloads that would give it room now, of those that the actor may see.
    victims: list[str]
    # Whether any would, seen or not.
    preempts: bool
    # The pools in which it would take room, now or when its turn comes. Empty if it would never be released.
    pools: list[str]
    # The one that it would run in. Empty if that is left to Karmada.
    pool: str


class EntryReader:
    """Make it once the replay has settled: it copies the reasons and the quota before that moves into the future."""

    def __init__(self, actor: Actor, snapshot: Snapshot, replay: Replay) -> None:
        self._actor, self._rows, self._now = actor, snapshot.rows, replay.began
        self.sees = partial(snapshot.shows, actor)
        scheduler, waited = replay.scheduler, replay.scene.waiting()
        scheduler.explain(replay.now)
        self._jobs = {key: job for key, job in scheduler.jobs.items() if key in waited}
        self._pending_reasons = {key: scheduler.pending_reason(key) for key in self._jobs}
        self.reasons = {key: pending_reason.reason for key, pending_reason in self._pending_reasons.items()}
        self._quota, self._standings = scheduler.quota.copy(), dict(replay.standings)
        self._federation = self._quota.root.without_use() if actor.limited else self._quota.root
        self._router = snapshot.settings.router()
        self._pods_released: Counter[str] = Counter()
        for step in replay.steps:
            self._pods_released[step.job.key] += step.job.wants.get("pods", 0)
        self._victims: dict[str, list[str]] = defaultdict(list)
        for eviction in replay.evictions:
            self._victims[eviction.beneficiary].append(eviction.key)
        self._released: dict[str, Resources] = {}

    def note_releases(self, finished: Replay) -> None:
        self._released = {step.job.key: step.job.wants for step in finished.first_steps()}

    def entry(self, key: str, prospects: Mapping[str, Prospect]) -> Entry:
        row = self._rows[key]
        reason, message = "", ""
        if pending_reason := self._pending_reasons.get(key):
            reason, message = str(pending_reason.reason), self._message(row, pending_reason)
        elif row.reason == Reason.NO_CLUSTER and not row.binding_uid:
            reason, message = str(row.reason), _NO_CLUSTER
        elif key not in prospects or row.reason in JOIN_LATER:
            reason, message = str(row.reason), "it waits for something other than room"
        prospect = prospects.get(key) or without_prospect(reason)
        found = outlook_of(self._actor, prospect, self._now, sees_holder=self.sees(prospect.holder))
        reached = list(pools.by_pool(self._released.get(key, NOTHING)))
        confined = row.scheduling.options or self._router.pools_of(row.queue)
        return Entry(
            key,
            row.queue,
            not row.binding_uid,
            reason,
            message,
            found.position,
            found.queue_position,
            found.eta,
            standing=self._standing(row),
            preemptible=self._terms(row).yields,
            pods_wanted=row.wants.get("pods", 0),
            pods_released=self._pods_released[key],
            victims=[each for each in self._victims.get(key, ()) if self.sees(each)],
            preempts=key in self._victims,
            pools=reached,
            pool=reached[0] if confined and len(reached) == 1 else "",
        )

    def _terms(self, row: Row) -> Terms:
        return (self._router.queues.get(row.queue) or Queue(row.queue)).terms(row.traits)

    def _asks(self, row: Row) -> list[Ask]:
        return asks.in_each_pool(self._jobs[row.key], self._terms(row))

    def _standing(self, row: Row) -> str:
        scope = self._quota.scope(row.queue)
        if row.key in self._standings:
            found = [(self._standings[row.key], self._released.get(row.key, row.wants))]
        else:
            waits = self._asks(row) if row.key in self._jobs else []
            found = [(scope.standing(ask.wants), ask.wants) for ask in waits]
        contested = [standing for standing, wants in found if scope.contested.intersection(wants)]
        return _STANDINGS[min(contested)] if contested else ""

    def _message(self, row: Row, pending_reason: PendingReason) -> str:
        scope, options = self._quota.scope(row.queue), self._asks(row)
        ask = asks.most_hopeful(options, scope)
        facts = Facts(
            scope,
            self._federation,
            row.namespace,
            ask.wants,
            ask.demand,
            detail=pending_reason.detail if self.sees(pending_reason.detail) else "",
            hidden=[each.name for each in scope.path() if each.parent and not self._actor.sees(each.name)],
            options=[each.wants for each in options],
            barriers=row.scheduling.barriers,
        )
        return messages.word(pending_reason.reason, facts)
