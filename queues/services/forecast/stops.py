"""The running work that a change would stop: what a replay stops with the change, less what it stops without."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from queues.core.admission import messages
from queues.core.admission.reasons import Flag
from queues.core.forecast.replay import Replay
from queues.core.objects.marks import StopCause
from queues.core.quota import pools, resources
from queues.core.quota.resources import Resources
from queues.services.access import Actor
from queues.services.forecast.snapshot import NEW, Row, Snapshot

MOST_NAMED = 20


@dataclass(frozen=True, slots=True)
class Stopped:
    key: str
    queue: str
    cause: StopCause
    frees: Resources
    # How many replicas it gives up. None if it is stopped whole.
    sheds: int | None = None
    # The key of the workload that gets the room, if there is one and the reader may see it.
    beneficiary: str = ""
    # Set if it is spared until then by its queue's minimum run time.
    not_before: datetime | None = None

    @property
    def how(self) -> str:
        """Such as "is stopped (2 cpu)"."""
        act = f"gives up {self.sheds:,} replica{'s' * (self.sheds > 1)}" if self.sheds else "is stopped"
        where = " and ".join(pools.by_pool(self.frees))
        return f"{act} ({messages.amounts(pools.plain(self.frees))}{where and f' in {where}'})"

    @property
    def why(self) -> str:
        if self.cause is StopCause.TIME_LIMIT:
            return "as it has run for longer than the time limit"
        if self.cause is StopCause.NOT_STARTED:
            return "as none of its pods became ready within the start timeout"
        other = "the new workload" if f"/{NEW}" in self.beneficiary else self.beneficiary
        later = ", if it still runs when its minimum run time is over" if self.not_before else ""
        return f"for {other or 'work in another queue'}{later}"

    @property
    def text(self) -> str:
        return f"{self.key} {self.how} {self.why}."


@dataclass(frozen=True, slots=True)
class Stops:
    # Those that the reader may see.
    work: tuple[Stopped, ...] = ()
    # Some work that the reader may not see would be stopped too.
    hidden: bool = False
    # False if time ran out.
    complete: bool = True

    def __bool__(self) -> bool:
        return bool(self.work or self.hidden or not self.complete)

    @property
    def headline(self) -> str:
        count = len(self.work)
        verb = "Stops or shrinks" if any(each.sheds for each in self.work) else "Stops"
        parts = [f"{count:,} running workload{'s' * (count > 1)}"] * bool(count)
        parts += ["work in other queues"] * self.hidden
        said = [f"{verb} {', and '.join(parts)}."] * bool(parts)
        said += ["Time ran out before all the work that it may stop was found."] * (not self.complete)
        return " ".join(said)

    def sentences(self, most: int = MOST_NAMED) -> list[str]:
        more = len(self.work) - most
        rest = [f"And {more:,} more."] * (more > 0)
        return [self.headline, *(each.text for each in self.work[:most]), *rest] if self else []


def between(actor: Actor, before: Snapshot, after: Snapshot, seconds: float) -> Stops:
    """`seconds` is the time limit of each replay. None is needed while no queue lets work be preempted."""
    now = time.time()
    found, complete = _stopped(after, now, seconds)
    anyway = _stopped(before, now, seconds)[0] if found else {}
    new = [each for key, each in found.items() if key not in anyway or _is_more(each, anyway[key])]

    sees = partial(after.shows, actor)
    shown = [e if sees(e.beneficiary) else replace(e, beneficiary="") for e in new if sees(e.key)]
    return Stops(tuple(shown), len(shown) < len(new), complete)


def _is_more(one: Stopped, other: Stopped) -> bool:
    sooner = other.not_before and (not one.not_before or one.not_before < other.not_before)
    return bool(sooner or resources.excess(pools.plain(one.frees), other.frees))


def _stopped(snapshot: Snapshot, now: float, seconds: float) -> tuple[dict[str, Stopped], bool]:
    found = {each.key: each for each in _out_of_time(snapshot, now)}
    if not snapshot.settings.preempt:
        return found, True
    replay, deadline = Replay(snapshot.present(), now), time.monotonic() + seconds
    complete = replay.outlast_protection(lambda: time.monotonic() > deadline)
    for key, frees, sheds, beneficiary, at in replay.evictions:
        # What the replay itself released has not begun, so nothing of it is lost.
        if (row := snapshot.rows[key]).charged:
            later = datetime.fromtimestamp(round(at), UTC) if at > now else None
            one = Stopped(key, row.queue, StopCause.PREEMPTED, frees, sheds, beneficiary, later)
            found[key] = _together(found[key], one, row) if key in found else one
    return found, complete


def _together(first: Stopped, second: Stopped, row: Row) -> Stopped:
    if first.sheds and second.sheds:
        frees = resources.total([first.frees, second.frees])
        return replace(first, frees=frees, sheds=first.sheds + second.sheds)
    return replace(first, frees=row.charged, sheds=None)


def _out_of_time(snapshot: Snapshot, now: float) -> Iterator[Stopped]:
    for row in snapshot.rows.values():
        if row.placed_at and row.stop_method and not row.stopped:
            limit, queue = None if row.service else snapshot.limit(row), snapshot.queues.get(row.queue)
            timeout = queue.start_timeout_seconds if queue and Flag.NOT_STARTED in row.flags else None
            if timeout and row.placed_at.timestamp() + timeout <= now:
                yield Stopped(row.key, row.queue, StopCause.NOT_STARTED, row.charged)
            elif limit is not None and row.began.timestamp() + limit <= now:
                yield Stopped(row.key, row.queue, StopCause.TIME_LIMIT, row.charged)
