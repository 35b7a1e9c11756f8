"""The release order. Every rule about who goes next is here, or in `line`, `savings` and `ready`.

A board is told of changes and looks again only at the queues they touch, so the worker keeps one for as long
as it leads. It does no I/O and reads no clock. `plan` builds a fresh one to answer a question.
"""

import heapq
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from queues.core import resources
from queues.core.line import Group, Line, Size
from queues.core.orders import Orders
from queues.core.queue import Charge, Federation, Job, Queue, Round, Turn
from queues.core.ready import Ready
from queues.core.reasons import Reason, Verdict
from queues.core.resources import NOTHING, Resources
from queues.core.savings import FULL, Obstacle, Savings


class Release(NamedTuple):
    job: Job
    round: int


class Board:
    def __init__(self, round: Round | None = None) -> None:
        self.federation = Federation()
        self.orders = Orders()
        self.lines: dict[str, Line] = {}
        self.jobs: dict[str, Job] = {}
        self.charges: dict[str, Charge] = {}
        self.used: dict[str, int] = {}
        self.lasting: dict[str, int] = {}
        self.turns: dict[str, Turn] = {}
        # Turns handed out since the caller last emptied this, for it to store.
        self.new_turns: dict[str, Turn] = {}

        self._number, self._served = (round.number, set(round.served)) if round else (0, set())
        self._savings = Savings()
        self._ready = Ready()
        self._in_line: set[str] = set()
        self._stale: set[str] = set()
        self._unexplained: set[str] = set()
        # Jobs put since the last `explain`, and what it found in the federation.
        self._newcomers: set[str] = set()
        self._obstacles: dict[Size, Obstacle | None] = {}
        self._alarms: list[tuple[float, str]] = []
        self._alarm_of: dict[str, float] = {}
        self._faults_seen = 0
        # At least what any job wants that could ever fit, and the room beside services when last looked.
        self._biggest: Resources = NOTHING
        self._beside_services: Resources = NOTHING

    # What the board is told.

    def configure(self, queues: Iterable[Queue], federation: Federation) -> None:
        """A queue that is left out keeps its line until its jobs and charges have been moved away."""
        if federation != self.federation:
            self.federation, self._biggest = federation, NOTHING
            self._stale.update(self.lines)
        current = {queue.name: queue for queue in queues}
        for name, queue in current.items():
            line = self._line(name)
            before, line.queue = line.queue, queue
            if queue != before:
                self._stale.add(name)
            if queue.order != before.order:
                self._rank_again(line)
        for name in self.lines.keys() - current.keys():
            self.lines[name].queue = Queue(name, held=True)
            self._stale.add(name)

    def put(self, job: Job) -> None:
        if job.key in self.jobs and self.jobs[job.key] == job:
            return
        turn = job.turn or self.turns.get(job.key)
        self.remove(job.key)
        line = self._line(job.queue)
        line.add(job, self.orders.rank_job(line.queue.order, job))
        self.jobs[job.key] = job
        self._newcomers.add(job.key)
        if turn:
            self.turns[job.key] = turn
        self._stale.add(job.queue)

    def remove(self, key: str) -> None:
        if job := self.jobs.pop(key, None):
            self.lines[job.queue].remove(job)
            self.turns.pop(key, None)
            self._newcomers.discard(key)
            self._stale.add(job.queue)

    def charge(self, key: str, charge: Charge | None) -> None:
        before = self.charges.pop(key, None)
        if charge and charge.amount:
            self.charges[key] = charge
        if before == self.charges.get(key):
            return
        for each, sign in ((before, -1), (charge, 1)):
            if each:
                line = self._line(each.queue)
                sums = [line.used, self.used, *([line.lasting, self.lasting] if each.lasting else [])]
                for running in sums:
                    resources.add_into(running, each.amount, sign)
                self._stale.add(each.queue)

    def give_back(self, queue: str, round: int) -> None:
        """Undo a queue's turn, as its release did not happen."""
        if round == self._number:
            self._served.discard(queue)
            self._ready.give_turn(queue)

    # What the board answers.

    @property
    def round(self) -> Round:
        return Round(self._number, frozenset(self._served))

    def next_alarm(self) -> float | None:
        """The next time that a verdict may change with nothing else happening."""
        return self._alarms[0][0] if self._alarms else None

    def release(self, now: float) -> Release | None:
        """Take the next job out of line and charge its queue. None if nothing can go."""
        self.refresh(now)
        job = self._next()
        if job is None:
            return None
        in_rounds = self.orders.queue_order(self.federation.order).in_rounds
        # Without rounds each release counts as one, so that turns still say who came first.
        if job.queue in self._served or not in_rounds:
            self._start_round()
        if in_rounds:
            self._served.add(job.queue)
        self.remove(job.key)
        placed = self.charges[job.key].amount if job.key in self.charges else NOTHING
        self.charge(job.key, Charge(job.queue, resources.total([placed, job.wants]), job.service))
        release = Release(job, self._number)
        self.refresh(now)
        return release

    def has_room(self, job: Job) -> bool:
        """Whether it fits in what is free, whoever that may be saved for."""
        line = self.lines[job.queue]
        return resources.fits(job.wants, resources.left(line.queue.capacity, line.used)) and resources.fits(
            job.wants, resources.left(self.federation.capacity, self.used)
        )

    def explain(self, now: float) -> set[str]:
        """Bring every verdict up to date, and return the keys of the jobs whose verdict may have changed."""
        self.refresh(now)
        free = resources.left(self.federation.capacity, self.used)
        before, self._obstacles = self._obstacles, {}
        # A queue with no room of its own has its reasons, whatever the federation does.
        for size, names in self._ready.by_size.items():
            self._obstacles[size] = self._savings.obstacle(dict(size), free)
            if self._obstacles[size] != before.get(size):
                self._unexplained.update(names)
        changed, self._newcomers = self._newcomers, set()
        changed.update(key for name in self._unexplained for key in self._explain(self.lines[name]))
        self._unexplained.clear()
        return changed

    def verdict(self, key: str) -> Verdict:
        """Why a job waits, as of the last `explain`."""
        line = self.lines[self.jobs[key].queue]
        if line.head_verdict and line.head_verdict[0] == key:
            return line.head_verdict[1]
        return line.group_of(key).verdict or Verdict(Reason.AWAITING_TURN)

    def refresh(self, now: float) -> None:
        while self._alarms and self._alarms[0][0] <= now:
            due, name = heapq.heappop(self._alarms)
            if self._alarm_of.get(name) == due:
                del self._alarm_of[name]
                self._stale.add(name)
        self._notice_services()
        if self._served and not self.orders.queue_order(self.federation.order).in_rounds:
            self._start_round()
        while self._stale:
            self._refresh(self.lines[self._stale.pop()], now)
            self._notice_faults()
        if self._served and not self._in_line:
            self._start_round()

    # The steps of the above.

    def _next(self) -> Job | None:
        """The first job that fits, from the first queue not yet served; failing that, from a served one."""
        free = resources.left(self.federation.capacity, self.used)
        found: dict[Size, Obstacle | None] = {}

        def obstacle(size: Size) -> Obstacle | None:
            if size not in found:
                found[size] = self._savings.obstacle(dict(size), free)
            return found[size]

        if all(obstacle(size) is FULL for size in self._ready.by_size):
            return None
        for name in self._ready:
            line = self.lines[name]
            for key, size in line.candidates:
                job, stop = self.jobs[key], obstacle(size)
                if not (stop and stop.stops(line.precedence if job is line.head else None)):
                    return job
        return None

    def _refresh(self, line: Line, now: float) -> None:
        name = line.queue.name
        hold = Reason.FEDERATION_HELD if self.federation.held else None
        first = line.survey(hold, self.federation.capacity, self._beside_services)
        head = self.jobs[first] if first else None
        line.settle(head, self._turn_of(head, now) if head else None, now)
        self._savings.forget(name)
        self._ready.discard(name)
        if head:
            self._contend(line, head, now)
        (self._in_line.add if head else self._in_line.discard)(name)
        self._unexplained.add(name)
        for group in line.groups.values() if self.federation.capacity else ():
            if group.excluded in (None, Reason.BLOCKED_BY_SERVICES):
                self._biggest = resources.larger(self._biggest, group.wants)

    def _contend(self, line: Line, head: Job, now: float) -> None:
        """Enter a queue that has a job in line for the federation's room."""
        name, turn = line.queue.name, self.turns[head.key]
        rank = self.orders.rank_queue(line.queue, line.used, self.federation)
        patience = self.orders.queue_order(self.federation.order).patience
        precedence = line.take_precedence(turn, rank, patience, now)
        if line.saved and line.head_fits():
            self._savings.save(precedence, head)
        if line.candidates:
            self._ready.add(
                line.queue, rank, (size for _, size in line.candidates), served=name in self._served
            )
        due = min((at for at in (line.saving_from(), turn.since + patience) if at > now), default=math.inf)
        # An alarm that is early only causes another look, so one for each queue is enough.
        if due < self._alarm_of.get(name, math.inf):
            self._alarm_of[name] = due
            heapq.heappush(self._alarms, (due, name))

    def _turn_of(self, head: Job, now: float) -> Turn:
        if head.key not in self.turns:
            turn = Turn(now, self._number + (head.queue in self._served))
            self.turns[head.key] = self.new_turns[head.key] = turn
        return self.turns[head.key]

    def _notice_services(self) -> None:
        """Services in one queue can put another's jobs out of line, but only when little room is left."""
        before, self._beside_services = (
            self._beside_services,
            resources.left(self.federation.capacity, self.lasting),
        )
        if before != self._beside_services and not (
            resources.fits(self._biggest, before) and resources.fits(self._biggest, self._beside_services)
        ):
            self._stale.update(name for name, line in self.lines.items() if line.groups)

    def _notice_faults(self) -> None:
        """Ranks from an order that has since failed cannot be compared with the default's."""
        while self._faults_seen != self.orders.failures:
            self._faults_seen = self.orders.failures
            for line in self.lines.values():
                self._rank_again(line)

    def _rank_again(self, line: Line) -> None:
        for job in [self.jobs[key] for key in line.waiting()]:
            line.remove(job)
            line.add(job, self.orders.rank_job(line.queue.order, job))
        self._stale.add(line.queue.name)

    def _explain(self, line: Line) -> Iterator[str]:
        def verdict(group: Group, *, is_head: bool) -> Verdict:
            if own := line.obstacle(group.wants, is_head=is_head):
                return own
            stop = self._obstacles[group.size]
            stopped = stop and stop.stops(line.precedence if is_head else None)
            return stop.verdict if stop and stopped else Verdict(Reason.AWAITING_TURN)

        for group in line.groups.values():
            before = group.verdict
            group.verdict = Verdict(group.excluded) if group.excluded else verdict(group, is_head=False)
            if group.verdict != before:
                yield from (place[2] for place in group.places)
        was, first = line.head_verdict, line.head and line.head.key
        line.head_verdict = (first, verdict(line.group_of(first), is_head=True)) if first else None
        if was != line.head_verdict:
            yield from (each[0] for each in (was, line.head_verdict) if each and each[0] in self.jobs)

    def _start_round(self) -> None:
        self._number += 1
        for name in self._served:
            self._ready.give_turn(name)
        self._served.clear()

    def _line(self, name: str) -> Line:
        if name not in self.lines:
            self.lines[name] = Line(Queue(name, held=True))
        return self.lines[name]
