"""Reading workloads in other threads, so that those that are slow to read hold up no others.

A pass waits for its reads, so that the order of release does not depend on which reply came first. Only a read that
it tires of waiting for goes on in the background. Its answer is handed over with those of its kind that were asked
for in the same pass, and not before those that were asked for earlier.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import NamedTuple

from queues.clock import Clock
from queues.core.objects.binding import Ref
from queues.core.objects.kinds import Kinds
from queues.core.objects.template import Template
from queues.karmada.client import ApiError
from queues.worker.state.info import WorkloadInfo

# A pass waits until no reply has come for this long: as a rule, and for a kind that is known to be slow.
PATIENCE, SHORT_PATIENCE = 0.25, 0.02
# A read that takes this long marks its kind as slow, for so long.
SLOW_SECONDS, SLOW_FOR = 1.0, 60.0
# For each lane.
THREADS = 24

Results = dict[Ref, Template | ApiError]


class Lane(NamedTuple):
    """Reads that share threads. Those that timed out before have their own, to leave the others room."""

    kind: str
    is_retry: bool


class Answer(NamedTuple):
    # The workload's version, as the binding gave it, and the rules by which it was read.
    version: str
    kinds: Kinds
    result: Template | ApiError


@dataclass(slots=True, eq=False)
class Read:
    """Of one workload, or of many of one kind that are listed together."""

    lane: Lane
    refs: dict[WorkloadInfo, Ref]
    kinds: Kinds
    fetch: Callable[[], Results]
    asked: float = 0
    seconds: float = 0
    future: Future[Results] = field(init=False)


class SlowReads:
    def __init__(self, clock: Clock, wake: Callable[[], None]) -> None:
        self._clock, self._wake = clock, wake
        self._pools: dict[Lane, ThreadPoolExecutor] = {}
        # The reads that are in the background, grouped by the pass that asked for them, oldest first.
        self._late: dict[Lane, list[list[Read]]] = defaultdict(list)
        self.under_way: set[WorkloadInfo] = set()
        # The workloads whose last read was slow and failed.
        self.timed_out: dict[WorkloadInfo, None] = {}
        self._slow_until: dict[str, float] = {}

    def close(self) -> None:
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)

    def slow_kinds(self) -> dict[str, int]:
        """Each kind that has been slow lately, and how many of its workloads are still unread."""
        now = self._clock.monotonic()
        late = (read for passes in self._late.values() for reads in passes for read in reads)
        unread = {info for read in late if now - read.asked >= SLOW_SECONDS for info in read.refs}
        counts = Counter(info.binding.kind for info in unread.union(self.timed_out))
        return {kind: 0 for kind, until in self._slow_until.items() if until > now} | counts

    def run(self, reads: list[Read], *, patient: bool) -> dict[WorkloadInfo, Answer]:
        """The answers that come in time. With `patient`, that is all of them."""
        now, slow = self._clock.monotonic(), self._suspects()
        replies: SimpleQueue[Future[Results]] = SimpleQueue()
        # How long to wait for each. A list has no replies to go by until its end, and so has no limit.
        awaited: dict[Future[Results], float | None] = {}
        for read in reads:
            self._submit(read, now)
            is_slow, is_list = read.lane.kind in slow, len(read.refs) > 1
            if patient or (is_list and not is_slow):
                awaited[read.future] = None
            elif not read.lane.is_retry:
                awaited[read.future] = SHORT_PATIENCE if is_slow else PATIENCE
            read.future.add_done_callback(replies.put)
        _wait(awaited, replies)
        answered: list[Read] = []
        late: dict[Lane, list[Read]] = defaultdict(list)
        for read in reads:
            in_time = read.future.done() and not read.lane.is_retry
            (answered if in_time else late[read.lane]).append(read)
        for lane, together in late.items():
            self._late[lane].append(together)
            for read in together:
                self.under_way.update(read.refs)
                read.future.add_done_callback(lambda _: self._wake())
        return self._answers(answered)

    def take_late(self) -> dict[WorkloadInfo, Answer]:
        now, answered = self._clock.monotonic(), []
        for lane, passes in list(self._late.items()):
            # When the newest read that has yet to be answered was asked for.
            unanswered: float | None = None
            for reads in passes:
                done = [read for read in reads if read.future.done()]
                if len(done) < len(reads):
                    unanswered = reads[0].asked
                if unanswered is not None:
                    # A quick reply does not wait for slow ones, as it may be another queue's.
                    may_pass = now - unanswered >= PATIENCE and not lane.is_retry
                    done = [read for read in done if may_pass and read.seconds < PATIENCE]
                answered += done
                taken = set(done)
                reads[:] = (read for read in reads if read not in taken)
            passes[:] = filter(None, passes)
            if not passes:
                del self._late[lane]
        return self._answers(answered)

    def _suspects(self) -> set[str]:
        now = self._clock.monotonic()
        return {lane.kind for lane in self._late} | {
            k for k, until in self._slow_until.items() if until > now
        }

    def _submit(self, read: Read, now: float) -> None:
        def timed() -> Results:
            began, results = self._clock.monotonic(), read.fetch()
            read.seconds = self._clock.monotonic() - began
            return results

        if read.lane not in self._pools:
            self._pools[read.lane] = ThreadPoolExecutor(THREADS, thread_name_prefix="workload")
        read.asked, read.future = now, self._pools[read.lane].submit(timed)

    def _answers(self, reads: Iterable[Read]) -> dict[WorkloadInfo, Answer]:
        answers = {}
        for read in reads:
            results = read.future.result()
            for info, ref in read.refs.items():
                answers[info] = Answer(ref.version, read.kinds, results[ref])
                failed = isinstance(results[ref], ApiError)
                # A long list is no sign of trouble, nor is a read that the first pass waited for.
                was_slow = read.seconds >= SLOW_SECONDS and (
                    failed or (info in self.under_way and len(read.refs) == 1)
                )
                self.under_way.discard(info)
                self.timed_out.pop(info, None)
                if was_slow:
                    self._slow_until[read.lane.kind] = self._clock.monotonic() + SLOW_FOR
                    if failed:
                        self.timed_out[info] = None
        return answers


def _wait(awaited: dict[Future[Results], float | None], replies: SimpleQueue[Future[Results]]) -> None:
    """Until all have been answered, or none has for as long as the most patient of the rest would wait."""
    limits = Counter(awaited.values())
    while awaited:
        try:
            reply = replies.get(timeout=None if limits[None] else max(filter(None, +limits)))
        except Empty:
            return
        if reply in awaited:
            limits[awaited.pop(reply)] -= 1
