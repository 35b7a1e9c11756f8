"""What a change would release now, and when the rest would go. Nothing is written."""

import gc
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from queues.core.admission import messages
from queues.core.admission.messages import Facts
from queues.core.forecast.prospects import Prospect, forecast
from queues.core.forecast.replay import Replay, Scene, Stop
from queues.core.quota.queues import Queue
from queues.core.quota.tree import Standing
from queues.core.scheduler import asks
from queues.core.scheduler.inputs import SchedulerInputs
from queues.services import fields
from queues.services.access import Actor
from queues.services.forecast import stops, what_if_question
from queues.services.forecast.outlook import Eta, outlook_of, without_prospect
from queues.services.forecast.snapshot import JOIN_LATER, Row, Snapshot
from queues.services.forecast.stops import Stops
from queues.services.forecast.what_if_question import QuestionInput

MAX_LISTED = 100
# The time limit of one replay. A question needs up to three, and two more where work can be preempted.
SECONDS = 0.7
_NO_QUEUE = Queue("")
_STANDINGS = {
    Standing.ENTITLED: "entitled",
    Standing.ENTITLED_ABOVE: "entitled-above",
    Standing.BORROWER: "borrower",
}

# A new workload, with the keys of the steps that it waits for.
Added = tuple[Row, frozenset[str]]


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


@dataclass(frozen=True, slots=True)
class Answer:
    """Counts cover all that the actor may see; `released` and `waiting` list the first `MAX_LISTED`."""

    # Reasons to doubt that the question is what was meant.
    warnings: list[str]
    outcome: str
    # What the change does besides releasing work.
    effects: list[str]
    # The running work that it would stop or shrink, and that would otherwise run on.
    stops: Stops
    released_count: int
    # These two compare with a replay that changes nothing. That releases no job once the leader has caught up.
    newly_released_count: int
    no_longer_released_count: int
    waiting_count: int
    released: list[Entry]
    waiting: list[Entry]
    # The keys of the released that are not listed.
    more_released: list[str]
    # The question's own workloads, and then those whose priority it changes.
    asked: list[Entry]
    # When the last of the rest would go. None unless there is a time for every one of them.
    last_release: datetime | None
    # False if time ran out. `outcome` then says what is missing.
    complete: bool

    @property
    def summary(self) -> str:
        return " ".join([*self.warnings, self.outcome, self.stops.headline]).strip()


def what_if(
    *,
    actor: Actor,
    question: Mapping[str, Any],
    shape: type[QuestionInput] = QuestionInput,
    narrow: bool = False,
    added: Sequence[Added] = (),
) -> Answer:
    """With `narrow`, what waits is listed and counted only for the queues that the question changes.

    `added` are new workloads that the caller has already sized and routed. They come last in `asked`.
    """
    cleaned = fields.clean({key: part for key, part in question.items() if part is not None}, shape)
    what_if_question.authorise(actor, cleaned)
    # With 50,000 waiting, the collector would spend a quarter of the time on objects that are all in use.
    gc.disable()
    try:
        return _answer(actor, cleaned, narrow, added)
    finally:
        gc.enable()


def _answer(
    actor: Actor, question: what_if_question.Question, narrow: bool, added: Sequence[Added]
) -> Answer:
    stored, now = Snapshot(), time.time()
    snapshot, unchanged = stored.copy(), Scene(SchedulerInputs([])) if stored.is_settled else stored.present()
    asked, changed, warnings, effects = what_if_question.apply(actor, question, snapshot)
    snapshot.rows.update((row.key, row) for row, _ in added)
    snapshot.steps.update((row.key, steps) for row, steps in added if steps)
    asked += [row.key for row, _ in added]
    today, replay = Replay(unchanged, now), Replay(snapshot.scene(), now)
    counted = today.settle(_in_time())
    counted &= replay.settle(stop := _in_time())
    reader = _Reader(actor, snapshot, replay)
    anyway = {step.job.key for step in today.first_steps() if reader.sees(step.job.key)}
    released = [step.job.key for step in replay.first_steps() if reader.sees(step.job.key)]
    prospects, finished = forecast(replay, stop)
    if counted and not finished:
        named = changed | {snapshot.rows[key].queue for key in asked}
        prospects |= {key: each for key, each in _alone(replay, named).items() if key not in prospects}

    waiting = [key for key in {**prospects, **reader.reasons} if key in reader.reasons and reader.sees(key)]
    own = [key for key in waiting if snapshot.rows[key].queue in changed] if changed else waiting
    still = _still_waiting(len(own), len(waiting) - len(own), changed)
    waiting = own if narrow else waiting
    gained, lost = len(set(released) - anyway), len(anyway.difference(released))
    timed = waiting and all(key in prospects and prospects[key].likely for key in waiting)
    last = max(waiting, key=lambda key: prospects[key].likely or 0) if timed else None
    stopped = stops.between(actor, stored, snapshot, SECONDS)
    return Answer(
        warnings=warnings,
        outcome=_outcome(gained, lost, still, counted=counted, finished=finished),
        effects=effects,
        stops=stopped,
        more_released=released[MAX_LISTED:],
        released_count=len(released),
        newly_released_count=gained,
        no_longer_released_count=lost,
        waiting_count=len(waiting),
        released=[reader.entry(key, prospects) for key in released[:MAX_LISTED]],
        waiting=[reader.entry(key, prospects) for key in waiting[:MAX_LISTED]],
        asked=[reader.entry(key, prospects) for key in asked],
        last_release=reader.entry(last, prospects).eta.likely if last else None,
        complete=counted and finished and stopped.complete,
    )


def _alone(replay: Replay, queues: Collection[str]) -> dict[str, Prospect]:
    """Forecast only these queues' trees. Their times are right if no federation capacity ties them to the rest."""
    whole = replay.scene.inputs
    if whole.federation.capacity or not queues:
        return {}
    tops = {replay.scheduler.quota.scope(name).top() for name in queues}
    queues = {scope.name for top in tops for scope in top.subtree()}
    part = replace(
        whole,
        queues=[queue for queue in whole.queues if queue.name in queues],
        jobs=[job for job in whole.jobs if job.queue in queues],
        charges={key: charge for key, charge in whole.charges.items() if charge.queue in queues},
    )
    stop = _in_time()
    retries = [retry for retry in replay.scene.retries if retry[1].queue in queues]
    preempted = [key for key in replay.scene.preempted if key in part.charges]
    dependents = [each for each in replay.scene.dependents if each[0].queue in queues]
    scene = replace(replay.scene, inputs=part, retries=retries, preempted=preempted, dependents=dependents)
    found = forecast(Replay(scene, replay.began), stop).prospects
    return {key: prospect._replace(position=None) for key, prospect in found.items()}


class _Reader:
    """Makes the answer's entries. It copies the reasons and the quota before the replay moves into the future."""

    def __init__(self, actor: Actor, snapshot: Snapshot, replay: Replay) -> None:
        self._actor, self._rows, self._now = actor, snapshot.rows, replay.began
        scheduler = replay.scheduler
        scheduler.explain(replay.now)
        waited = replay.scene.waiting()
        self._jobs = {key: job for key, job in scheduler.jobs.items() if key in waited}
        self._pending_reasons = {key: scheduler.pending_reason(key) for key in self._jobs}
        self.reasons = {key: pending_reason.reason for key, pending_reason in self._pending_reasons.items()}
        self._quota, self._standings = scheduler.quota.copy(), dict(replay.standings)
        self._queues = {name: state.queue for name, state in scheduler.queues.items()}
        self._pods_released: Counter[str] = Counter()
        for step in replay.steps:
            self._pods_released[step.job.key] += step.job.wants.get("pods", 0)
        self._victims: dict[str, list[str]] = defaultdict(list)
        for eviction in replay.evictions:
            self._victims[eviction.beneficiary].append(eviction.key)
        self._federation = self._quota.root.without_use() if actor.limited else self._quota.root

    def sees(self, key: str) -> bool:
        """The question's own workloads have no binding, and were checked as they were added."""
        row = self._rows.get(key)
        return row is not None and (not row.binding_uid or self._actor.sees_work(key, row.home))

    def entry(self, key: str, prospects: Mapping[str, Prospect]) -> Entry:
        row = self._rows[key]
        scope, terms = self._quota.scope(row.queue), self._queues.get(row.queue, _NO_QUEUE).terms(row.traits)
        reason, message, standing = "", "", self._standings.get(key)
        if pending_reason := self._pending_reasons.get(key):
            ask = asks.in_each_pool(self._jobs[key], terms)[0]
            standing = scope.standing(ask.wants) if standing is None else standing
            saver = pending_reason.detail if self.sees(pending_reason.detail) else ""
            hidden = [each.name for each in scope.path() if not self._actor.sees(each.name)]
            facts = Facts(scope, self._federation, row.namespace, ask.wants, ask.demand, saver, hidden=hidden)
            options = [option.wants for option in self._jobs[key].options]
            facts = facts._replace(options=options, barriers=row.scheduling.barriers)
            reason, message = str(pending_reason.reason), messages.word(pending_reason.reason, facts)
        elif key not in prospects or row.reason in JOIN_LATER:
            reason, message = str(row.reason), "it waits for something other than room"
        prospect = prospects.get(key) or without_prospect(reason)
        found = outlook_of(self._actor, prospect, self._now, sees_holder=self.sees(prospect.holder))
        return Entry(
            key,
            row.queue,
            not row.binding_uid,
            reason,
            message,
            found.position,
            found.queue_position,
            found.eta,
            standing=_STANDINGS[standing]
            if standing is not None and scope.contested & row.demand.keys()
            else "",
            preemptible=terms.yields,
            pods_wanted=row.wants.get("pods", 0),
            pods_released=self._pods_released[key],
            victims=[each for each in self._victims.get(key, ()) if self.sees(each)],
            preempts=key in self._victims,
        )


def _in_time() -> Stop:
    deadline = time.monotonic() + SECONDS
    return lambda: time.monotonic() > deadline


def _still_waiting(own: int, others: int, queues: Collection[str]) -> str:
    if not others:
        return f"{own:,} would still wait." if own else ""
    where = "these queues" if len(queues) > 1 else next(iter(queues))
    return f"{own:,} would still wait in {where}, and {others:,} in other queues."


def _outcome(gained: int, lost: int, still: str, *, counted: bool, finished: bool) -> str:
    if not counted:
        return (
            f"Releases at least {_jobs(gained)} now. Time ran out before all were counted."
            if gained
            else "Time ran out before the releases were counted."
        )
    sentences = [f"Releases {_jobs(gained)} now." if gained else "Releases nothing more now."]
    if lost:
        sentences.append(f"Keeps back {_jobs(lost)} that would have gone.")
    if still:
        sentences.append(still)
    if not finished:
        sentences.append("Time ran out before all of those had a position and a time.")
    return " ".join(sentences)


def _jobs(count: int) -> str:
    return f"{count:,} waiting job{'' if count == 1 else 's'}"
