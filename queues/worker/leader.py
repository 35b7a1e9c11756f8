"""The leader's loop."""

import threading
import time
from contextlib import ExitStack, closing, suppress
from queue import Empty, SimpleQueue

from queues.config import Config
from queues.core.scheduler.scheduler import Scheduler
from queues.karmada.client import Client
from queues.karmada.objects import Reader
from queues.karmada.reflector import Message
from queues.worker.lease import Term
from queues.worker.operations.executor import Outcome, Patcher
from queues.worker.operations.parking import Parking
from queues.worker.operations.releases import Releases
from queues.worker.state.edits import Edits
from queues.worker.state.sync import Sync
from queues.worker.state.templates import Templates
from queues.worker.state.workloads import WorkloadCache
from queues.worker.status.events import EventRecorder
from queues.worker.status.writer import StatusWriter

POLL = 0.2
MOST_MESSAGES = 2000


class Leader:
    """One thread owns all of the state. Watches and patches run in others, and report through the inbox."""

    def __init__(self, client: Client, term: Term, config: Config) -> None:
        term.prepare_connection()
        self._inbox: SimpleQueue[Message | Outcome] = SimpleQueue()
        self._threads = ExitStack()
        self.ledger = WorkloadCache(Scheduler(term.stored_round()), config)
        reader = self._threads.enter_context(closing(Reader(client)))
        patcher = Patcher(client, self.ledger.context, self._inbox.put, config.release_concurrency)
        self._threads.callback(patcher.close)
        self.sync = Sync(client, reader, self.ledger, config, self._inbox.put)
        self._threads.callback(self.sync.stop)
        notices = self._threads.enter_context(closing(EventRecorder(client, self.ledger, config)))
        self.edits = Edits(self.ledger, self.sync)
        self.templates = Templates(reader, self.ledger, self.sync.policies, config)
        self.records = StatusWriter(term, self.ledger, self.sync, notices)
        self.releases = Releases(self.ledger, patcher, self.records, config.release_concurrency)
        self.parking = Parking(self.ledger, patcher)

    def run(self, over: threading.Event) -> None:
        with self._threads:
            self.edits.follow()
            self.sync.start()
            while not over.is_set():
                self._pass()
            self.records.store_tickets()

    def _pass(self) -> None:
        self._take_messages()
        if self.sync.is_whole():
            if not self.ledger.is_open:
                self._open()
            self._judge_what_changed()
            # After the reads, so that an edit made before a workload arrived always applies to it.
            if self.edits.follow():
                self._judge_what_changed()
            if self.releases.settle():
                self._judge_what_changed()
            self.releases.reserve_and_send()
            self.parking.park(idle=self.releases.idle)
        self.records.write(self.edits.revision, releasing=not self.releases.idle)

    def _open(self) -> None:
        """The first full list is in."""
        self.edits.guard_new_database()
        self.ledger.open()
        self.releases.take_over()

    def _judge_what_changed(self) -> None:
        self.sync.catch_up()
        self.ledger.wake_due()
        self.templates.read_changed()
        self.ledger.judge_changed()

    def _take_messages(self) -> None:
        due = min(self.records.due(), self.releases.due() if self.sync.is_whole() else float("inf"))
        due = min(due, time.monotonic() + POLL)
        with suppress(Empty):
            for taken in range(MOST_MESSAGES):
                # While nothing more could be sent, one pass may as well serve many messages.
                waits = not taken or self.releases.saturated
                self._take(self._inbox.get(timeout=max(due - time.monotonic(), 0) if waits else 0))

    def _take(self, message: Message | Outcome) -> None:
        if not isinstance(message, Outcome):
            self.sync.take(message)
            return
        if message.binding:
            self.ledger.hear(message.binding, may_be_new=False)
        (self.parking if message.parking else self.releases).take(message)
