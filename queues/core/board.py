"""The release order. Every rule about who goes next is here, or in `line` and `savings`.

A board is told of changes and looks again only at the queues they touch, so the worker keeps one for as long
as it leads. It does no I/O and reads no clock. `plan` builds a fresh one to answer a question.
"""

import heapq
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sortedcontainers import SortedList

from queues.core import resources
from queues.core.line import Line
from queues.core.orders import Orders, Rank
from queues.core.queue import Charge, Federation, Job, Queue, Round, Turn
from queues.core.reasons import Reason, Verdict
from queues.core.resources import NOTHING, Resources
from queues.core.savings import Precedence, Savings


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
        # Queues with a job that they have room for, in the order that they are served.
        self._ready: SortedList[tuple[Rank, str]] = SortedList()
        self._ranks: dict[str, Rank] = {}
        self._in_line: set[str] = set()
        self._stale: set[str] = set()
        self._unexplained: set[str] = set()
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
        if self.jobs.get(job.key) == job:
            return
        turn = job.turn or self.turns.get(job.key)
        self.remove(job.key)
        line = self._line(job.queue)
        line.add(job, self.orders.rank_job(line.queue.order, job))
        self.jobs[job.key] = job
        if turn:
            self.turns[job.key] = turn
        self._stale.add(job.queue)

    def remove(self, key: str) -> None:
        if job := self.jobs.pop(key, None):
            self.lines[job.queue].remove(job)
            self.turns.pop(key, None)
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

    # What the board answers.

    @property
    def round(self) -> Round:
        return Round(self._number, frozenset(self._served))

    def next_alarm(self) -> float | None:
        """The next time that room may start being saved."""
        return self._alarms[0][0] if self._alarms else None

    def release(self, now: float) -> Release | None:
        """Take the next job out of line and charge its queue. None if nothing can go."""
        self.refresh(now)
        job = self._next()
        if job is None:
            return None
        order = self.orders.queue_order(self.federation.order)
        if job.queue in self._served or not (order.in_rounds or order.strict):
            self._start_round()
        if order.in_rounds:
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
        # A queue with no room of its own has its reasons, whatever the federation does.
        if self._unexplained and self.federation.capacity:
            self._unexplained.update(self._ranks)
        free = resources.left(self.federation.capacity, self.used)
        changed = {key for name in self._unexplained for key in self._explain(self.lines[name], free)}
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
        while self._stale:
            self._refresh(self.lines[self._stale.pop()], now)
            self._notice_faults()
        if self._served and not self._in_line:
            self._start_round()

    # The steps of the above.

    def _next(self) -> Job | None:
        """The first job that fits, from the first queue not yet served; failing that, from a served one."""
        free = resources.left(self.federation.capacity, self.used)
        from_served = None
        for _, name in self._ready:
            served = name in self._served
            if served and from_served:
                continue
            line = self.lines[name]
            for key in line.candidates:
                job = self.jobs[key]
                if not self._federation_obstacle(line, job.wants, free, is_head=job is line.head):
                    if not served:
                        return job
                    from_served = job
                    break
        return from_served

    def _federation_obstacle(
        self, line: Line, wants: Resources, free: Resources, *, is_head: bool
    ) -> Verdict | None:
        if not resources.fits(wants, free):
            return Verdict(Reason.FEDERATION_FULL)
        saver = self._savings.in_the_way(wants, free, _precedence(line) if is_head else None)
        return Verdict(Reason.ROOM_SAVED, saver.key) if saver else None

    def _refresh(self, line: Line, now: float) -> None:
        name = line.queue.name
        hold = Reason.FEDERATION_HELD if self.federation.held else None
        first = line.survey(hold, self.federation.capacity, self._beside_services)
        head = self.jobs[first] if first else None
        line.settle(head, self._turn_of(head, now) if head else None, now)

        self._savings.forget(name)
        if head and line.saved and line.head_fits() and (precedence := _precedence(line)):
            self._savings.save(precedence, head)
        # An alarm that is early only causes another look, so one for each queue is enough.
        if head and not line.saved and (due := line.saving_from()) < self._alarm_of.get(name, float("inf")):
            self._alarm_of[name] = due
            heapq.heappush(self._alarms, (due, name))

        if name in self._ranks:
            self._ready.remove((self._ranks.pop(name), name))
        if line.candidates:
            self._ranks[name] = self.orders.rank_queue(line.queue, line.used, self.federation)
            self._ready.add((self._ranks[name], name))
        (self._in_line.add if head else self._in_line.discard)(name)
        self._unexplained.add(name)
        for group in line.groups.values() if self.federation.capacity else ():
            if group.excluded in (None, Reason.BLOCKED_BY_SERVICES):
                self._biggest = resources.larger(self._biggest, group.wants)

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
        while self._faults_seen != len(self.orders.faults):
            self._faults_seen = len(self.orders.faults)
            for line in self.lines.values():
                self._rank_again(line)

    def _rank_again(self, line: Line) -> None:
        for job in [self.jobs[key] for key in line.waiting()]:
            line.remove(job)
            line.add(job, self.orders.rank_job(line.queue.order, job))
        self._stale.add(line.queue.name)

    def _explain(self, line: Line, free: Resources) -> Iterator[str]:
        def verdict(wants: Resources, *, is_head: bool) -> Verdict:
            return (
                line.obstacle(wants, is_head=is_head)
                or self._federation_obstacle(line, wants, free, is_head=is_head)
                or Verdict(Reason.AWAITING_TURN)
            )

        for group in line.groups.values():
            before = group.verdict
            group.verdict = Verdict(group.excluded) if group.excluded else verdict(group.wants, is_head=False)
            if group.verdict != before:
                yield from (place[2] for place in group.places)
        was = line.head_verdict
        line.head_verdict = (line.head.key, verdict(line.head.wants, is_head=True)) if line.head else None
        if was != line.head_verdict:
            yield from (each[0] for each in (was, line.head_verdict) if each and each[0] in self.jobs)

    def _start_round(self) -> None:
        self._number += 1
        self._served.clear()

    def _line(self, name: str) -> Line:
        if name not in self.lines:
            self.lines[name] = Line(Queue(name, held=True))
        return self.lines[name]


def _precedence(line: Line) -> Precedence | None:
    return (line.turn.round, -line.queue.priority, line.queue.name) if line.turn else None
