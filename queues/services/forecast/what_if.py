"""What a change would release now, and when the rest would go. Nothing is written."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from queues.core.forecast.prospects import Prospect, forecast
from queues.core.forecast.replay import Replay, Scene, Stop
from queues.core.garbage import uncollected
from queues.core.scheduler.inputs import SchedulerInputs
from queues.services import fields
from queues.services.access import Actor
from queues.services.forecast import stops, what_if_question
from queues.services.forecast.snapshot import Row, Snapshot
from queues.services.forecast.stops import Stops
from queues.services.forecast.what_if_entries import Entry, EntryReader
from queues.services.forecast.what_if_question import QuestionInput

MAX_LISTED = 100
# The time limit of one replay. A question needs up to three, and two more where work can be preempted.
SECONDS = 0.7
# A line of up to so many jobs is first given this long to be followed to its end. A longer one would not get there.
MOST_FOLLOWED, SECONDS_TO_FOLLOW = 5000, 3.0

# A new workload, with the keys of the steps that it waits for.
Added = tuple[Row, frozenset[str]]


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
    with uncollected():
        return _answer(actor, cleaned, narrow, added)


def _answer(
    actor: Actor, question: what_if_question.Question, narrow: bool, added: Sequence[Added]
) -> Answer:
    stored, now = Snapshot(), time.time()
    snapshot, unchanged = stored.copy(), Scene(SchedulerInputs([])) if stored.is_settled else stored.present()
    asked, changed, warnings, effects = what_if_question.apply(actor, question, stored, snapshot)
    snapshot.rows.update((row.key, row) for row, _ in added)
    snapshot.steps.update((row.key, steps) for row, steps in added if steps)
    asked += [row.key for row, _ in added]
    today, replay = Replay(unchanged, now), Replay(snapshot.scene(), now)
    counted = today.settle(_in_time())
    counted &= replay.settle(stop := _in_time())
    reader = EntryReader(actor, snapshot, replay)
    anyway = {step.job.key for step in today.first_steps() if reader.sees(step.job.key)}
    released = [step.job.key for step in replay.first_steps() if reader.sees(step.job.key)]
    if counted and len(replay.scheduler.jobs) <= MOST_FOLLOWED:
        replay.finish(_in_time(SECONDS_TO_FOLLOW))
        stop = _in_time()
    prospects, finished = forecast(replay, stop)
    reader.note_releases(replay)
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


def _in_time(seconds: float = SECONDS) -> Stop:
    deadline = time.monotonic() + seconds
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
