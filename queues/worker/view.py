"""What a worker knows: Karmada's objects, people's edits, and each workload's evaluation.

A standby keeps one up to date without writing anything, so that it has little left to do when it takes the lead.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from queue import Empty, SimpleQueue

from queues.clock import Clock
from queues.config import Config
from queues.core.scheduler.scheduler import Scheduler
from queues.karmada import references
from queues.karmada.client import Client
from queues.karmada.objects import Reader
from queues.karmada.reflector import Message
from queues.models import FederationStatus
from queues.worker.cache.informers import InformerCache
from queues.worker.operations.executor import Outcome
from queues.worker.state.edits import Edits
from queues.worker.state.permissions import Permissions
from queues.worker.state.slow_reads import SlowReads
from queues.worker.state.sync import Sync
from queues.worker.state.templates import Templates
from queues.worker.state.workloads import WorkloadCache

POLL = 0.2
MOST_MESSAGES = 2000
# A standby loads the leader's records at most every so many seconds, and spends at most this share of its time on it.
RECORDS_SECONDS, RECORDS_SHARE = 1.0, 0.05


class View:
    def __init__(self, client: Client, cache: InformerCache, config: Config, clock: Clock) -> None:
        self.cache, self._clock = cache, clock
        # None only wakes the thread that owns the view.
        self.inbox: SimpleQueue[Message | Outcome | None] = SimpleQueue()
        self.workloads = workloads = WorkloadCache(Scheduler(), config, clock)
        self._reader, self._reads = Reader(client), SlowReads(clock, lambda: self.inbox.put(None))
        self.sync = Sync(cache, self._reader, self._reads, workloads, config)
        self.edits = Edits(workloads, self.sync, cache)
        self._permissions = Permissions(client, workloads)
        self._templates = Templates(
            self._reader, self._reads, references.lookup(client), workloads, self.sync.policies, config
        )
        self._records_due = 0.0
        # The leader's count of row changes at the last two looks.
        self._row_changes = -1, -1

    @contextmanager
    def subscribed(self) -> Iterator[None]:
        with closing(self._reader), closing(self._reads):
            self.edits.follow(leading=False)
            with self.cache.subscription(self.inbox.put):
                yield

    def take(self, message: Message | None) -> None:
        if message:
            self.sync.take(message)

    def evaluate_changed(self) -> None:
        self.sync.catch_up()
        self.workloads.fire_timers()
        self._templates.read_changed()
        self.sync.overridden.read_changed()
        self._permissions.refresh()
        self.workloads.evaluate_changed()

    def stand_by(self, *, patience: float) -> bool:
        """One pass of a standby. It takes messages for `patience` seconds, and says whether the view is whole."""
        until = self._clock.monotonic() + patience
        with suppress(Empty):
            for _ in range(MOST_MESSAGES):
                message = self.inbox.get(timeout=max(until - self._clock.monotonic(), 0))
                assert not isinstance(message, Outcome)
                self.take(message)
        if synced := self.sync.has_synced():
            self.edits.follow(leading=False)
            self._follow_records()
            self.evaluate_changed()
        self.workloads.forget_news()
        self.sync.policies.unwritten.clear()
        self.sync.namespaces.unwritten.clear()
        return synced

    def _follow_records(self) -> None:
        """Only to save time: a takeover compares every record, whatever this has missed."""
        if (began := self._clock.monotonic()) < self._records_due:
            return
        changes = FederationStatus.objects.values_list("row_changes", flat=True).first() or 0
        # Records may be written a little after their rows, so one more look follows the last change.
        if self._row_changes != (changes, changes):
            self.workloads.follow_records()
        self._row_changes = self._row_changes[1], changes
        self._records_due = began + max(RECORDS_SECONDS, (self._clock.monotonic() - began) / RECORDS_SHARE)
