"""The leader's loop."""

from collections.abc import Callable
from concurrent import futures
from contextlib import closing, suppress
from queue import Empty

from queues.config import Config
from queues.karmada.client import Client
from queues.karmada.reflector import Message
from queues.worker.lease import Term
from queues.worker.operations.adjustments import Adjustments
from queues.worker.operations.admissions import Admissions
from queues.worker.operations.auto_holds import place_holds
from queues.worker.operations.executor import Executor, Outcome
from queues.worker.operations.preemptions import Preemptions
from queues.worker.status.audit_log import AuditLog
from queues.worker.status.events import EventRecorder
from queues.worker.status.writer import StatusWriter
from queues.worker.view import MOST_MESSAGES, POLL, View


class Leader:
    """One thread owns all of the state. Watches and patches run in others, and report through the inbox."""

    def __init__(
        self, client: Client, view: View, term: Term, config: Config, pool: futures.Executor
    ) -> None:
        term.prepare_connection()
        view.sync.progress.begin_term(term.seen)
        self._view, self._term, self._inbox, self._clock = view, term, view.inbox, view.workloads.clock
        self._workloads = workloads = view.workloads
        self._sync, self._edits = view.sync, view.edits
        workloads.scheduler.resume(term.stored_round())
        self._recorder = EventRecorder(client, workloads, config)
        self._audit_log = audit_log = AuditLog(self._recorder, self._clock)
        self._admissions = Admissions(workloads, audit_log, config.release_concurrency)
        self._preemptions = Preemptions(workloads, audit_log)
        self._adjustments = Adjustments(workloads)
        self._executor = Executor(client, term, workloads, pool, view.cache.read_binding, self._inbox.put)
        self._status = StatusWriter(term, workloads, self._sync, audit_log)

    def run(self, keep_going: Callable[[], bool]) -> None:
        with closing(self):
            self.run_pass()
            while keep_going():
                self.take_messages(patience=POLL)
                self.run_pass()
            self._executor.commit_and_send([])

    def close(self) -> None:
        self._recorder.close()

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
        self._sync.progress.list_if_behind()
        if self._sync.has_synced():
            if not self._workloads.is_open:
                self._take_over()
            self._admissions.confirm()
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
        """Runs once, when the view is known to be no older than the last leader's."""
        self._edits.follow()
        self._sync.namespaces.take_over()
        self._workloads.open()
        self._edits.guard_stale_database(self._term.sent_at)
        self._admissions.take_over()
        self._preemptions.take_over()

    def _evaluate_changed(self) -> None:
        self._view.evaluate_changed()
        if self._workloads.dependencies.has_unwritten:
            with self._term.transaction(self._workloads.scheduler.round):
                self._workloads.dependencies.write()
        for info, happening in self._workloads.take_happenings():
            self._audit_log.interrupted(info, happening)

    def _take(self, message: Message | Outcome | None) -> None:
        if not isinstance(message, Outcome):
            self._view.take(message)
            return
        if message.binding:
            self._workloads.update(message.binding.key, message.binding, may_be_new=False)
            self._sync.progress.take_reply(message.binding)
        message.operation.on_outcome(message)
