"""The leader's loop."""

from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import closing, contextmanager, suppress
from queue import Empty, SimpleQueue

from queues.clock import Clock
from queues.config import Config
from queues.core.scheduler.scheduler import Scheduler
from queues.karmada import references
from queues.karmada.client import Client
from queues.karmada.objects import Reader
from queues.karmada.reflector import Message
from queues.worker.cache.informers import InformerCache
from queues.worker.lease import Term
from queues.worker.operations.adjustments import Adjustments
from queues.worker.operations.admissions import Admissions
from queues.worker.operations.auto_holds import place_holds
from queues.worker.operations.executor import Executor, Outcome
from queues.worker.operations.preemptions import Preemptions
from queues.worker.state.edits import Edits
from queues.worker.state.permissions import Permissions
from queues.worker.state.sync import Sync
from queues.worker.state.templates import Templates
from queues.worker.state.workloads import WorkloadCache
from queues.worker.status.audit_log import AuditLog
from queues.worker.status.events import EventRecorder
from queues.worker.status.writer import StatusWriter

POLL = 0.2
MOST_MESSAGES = 2000


class Leader:
    """One thread owns all of the state. Watches and patches run in others, and report through the inbox."""

    def __init__(
        self,
        client: Client,
        cache: InformerCache,
        term: Term,
        config: Config,
        clock: Clock,
        pool: futures.Executor,
    ) -> None:
        term.prepare_connection()
        self._cache, self._clock = cache, clock
        self._inbox: SimpleQueue[Message | Outcome] = SimpleQueue()
        self._workloads = workloads = WorkloadCache(Scheduler(term.stored_round()), config, clock)
        self._reader, self._recorder = Reader(client), EventRecorder(client, workloads, config)
        self._term, self._permissions = term, Permissions(client, workloads)
        self._audit_log = audit_log = AuditLog(self._recorder, clock)
        self._sync = Sync(cache, self._reader, workloads, config)
        self._edits = Edits(workloads, self._sync, cache)
        self._templates = Templates(
            self._reader, references.lookup(client), workloads, self._sync.policies, config
        )
        self._admissions = Admissions(workloads, audit_log, config.release_concurrency)
        self._preemptions = Preemptions(workloads, audit_log)
        self._adjustments = Adjustments(workloads)
        self._executor = Executor(client, term, workloads, pool, cache.read_binding, self._inbox.put)
        self._status = StatusWriter(term, workloads, self._sync, audit_log)

    def run(self, keep_going: Callable[[], bool]) -> None:
        with self.subscribed():
            self._cache.start()
            while keep_going():
                self.take_messages(patience=POLL)
                self.run_pass()
            self._executor.commit_and_send([])

    @contextmanager
    def subscribed(self) -> Iterator[None]:
        with closing(self._reader), closing(self._recorder):
            self._edits.follow()
            with self._cache.subscription(self._inbox.put):
                yield

    def take_messages(self, *, patience: float) -> None:
        """Wait up to `patience` seconds for a message, or less if other work falls due, then take what has come."""
        due = min(self._status.due(), self._admissions.due() if self._sync.has_synced() else float("inf"))
        due = min(due, self._clock.monotonic() + patience)
        with suppress(Empty):
            for taken in range(MOST_MESSAGES):
                # While nothing more could be sent, one pass may as well serve many messages.
                waits = not taken or self._admissions.saturated
                self._take(self._inbox.get(timeout=max(due - self._clock.monotonic(), 0) if waits else 0))

    def run_pass(self) -> None:
        if self._sync.has_synced():
            if not self._workloads.is_open:
                self._take_over()
            self._evaluate_changed()
            place_holds(self._workloads, self._term)
            # After the reads, so that an edit made before a workload arrived always applies to it.
            if self._edits.follow():
                self._evaluate_changed()
            if self._admissions.settle():
                self._evaluate_changed()
            operations = self._admissions.operations()
            # Nothing is stopped for a job that may be long gone.
            if not self._sync.relisting:
                self._preemptions.plan()
            operations += self._adjustments.operations(releasing=self._admissions.releasing)
            if operations:
                self._executor.commit_and_send(operations)
        self._status.write(self._edits.revision, releasing=self._admissions.releasing)

    def _take_over(self) -> None:
        """Runs once, when the first full list is in."""
        self._workloads.open()
        self._edits.guard_stale_database()
        self._admissions.take_over()
        self._preemptions.take_over()

    def _evaluate_changed(self) -> None:
        self._sync.catch_up()
        self._workloads.fire_timers()
        self._templates.read_changed()
        self._sync.overridden.read_changed()
        self._permissions.refresh()
        self._workloads.evaluate_changed()
        if self._workloads.dependencies.has_unwritten:
            with self._term.transaction(self._workloads.scheduler.round):
                self._workloads.dependencies.write()
        for info, happening in self._workloads.take_happenings():
            self._audit_log.interrupted(info, happening)

    def _take(self, message: Message | Outcome) -> None:
        if not isinstance(message, Outcome):
            self._sync.take(message)
            return
        if message.binding:
            self._workloads.update(message.binding, may_be_new=False)
        message.operation.on_outcome(message)
