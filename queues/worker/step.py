"""The Celery bootstep that stands by for the lease, and leads while it holds it."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from celery import bootsteps
from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection

from queues.clock import Clock
from queues.karmada.client import Client
from queues.worker import STALLED, allocator
from queues.worker.cache.informers import InformerCache
from queues.worker.leader import Leader
from queues.worker.lease import LeaseLost, Term
from queues.worker.view import POLL, View

log = logging.getLogger(__name__)

STANDBY_POLL = 0.25
# A standby that is still reading Karmada looks less often, so that one that is ready gets the lease first.
UNREADY_POLL = 2.0
PAUSE_AFTER_FAILURE = 1.0


@dataclass(slots=True)
class Tenure:
    """What the thread that keeps the lease and the one that owns a view tell each other."""

    last_pass: float
    term: Term | None
    ready: bool = False
    over: bool = False


class Candidate:
    """Any failure ends the term, and its view is dropped. The next starts from the database and the watches."""

    def __init__(self, client: Client) -> None:
        self._client, self._clock = client, Clock()
        self._cache = InformerCache(client, self._clock)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="lease", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(timeout=10)
        self._cache.stop()

    def _run(self) -> None:
        while not self._stopping.is_set():
            pause = PAUSE_AFTER_FAILURE
            try:
                pause = self._stand_by_and_lead()
            except (LeaseLost, DatabaseError, InterfaceError) as error:
                _log_end_of_term(error)
                if not isinstance(error, LeaseLost):
                    connection.close()
            self._stopping.wait(pause)
        connection.close()

    def _stand_by_and_lead(self) -> float:
        """Returns how long to pause afterwards."""
        tenure = Tenure(self._clock.monotonic(), Term.begin(settings.KQ.lease_seconds))
        working = threading.Thread(target=self._work, args=[tenure], name="leader", daemon=True)
        working.start()
        try:
            self._wait_for_lease(tenure, working)
            return self._hold(tenure.term, tenure, working) if tenure.term else PAUSE_AFTER_FAILURE
        finally:
            tenure.over = True
            working.join(timeout=3)
            if tenure.term:
                with suppress(DatabaseError, InterfaceError):
                    tenure.term.end()

    def _wait_for_lease(self, tenure: Tenure, working: threading.Thread) -> None:
        looked = self._clock.monotonic()
        while not tenure.term and not self._stopping.wait(STANDBY_POLL) and working.is_alive():
            if tenure.ready or self._clock.monotonic() - looked >= UNREADY_POLL:
                looked = self._clock.monotonic()
                tenure.term = Term.begin(settings.KQ.lease_seconds)

    def _hold(self, term: Term, tenure: Tenure, working: threading.Thread) -> float:
        """Renew the lease for as long as passes go on."""
        log.info("Leading, in epoch %d", term.epoch)
        renewed = tenure.last_pass = self._clock.monotonic()
        while not self._stopping.wait(min(term.seconds / 5, 1)) and working.is_alive():
            if (stuck_for := self._clock.monotonic() - tenure.last_pass) > settings.KQ.stall_seconds:
                working.name = STALLED
                log.error("The leader has finished no pass for %d s, so it gives up its lease", stuck_for)
                return term.seconds
            if self._clock.monotonic() - renewed >= term.seconds / 5:
                term.renew()
                renewed = self._clock.monotonic()
        return PAUSE_AFTER_FAILURE

    def _work(self, tenure: Tenure) -> None:
        def keep_going() -> bool:
            tenure.last_pass = self._clock.monotonic()
            return not tenure.over

        config = settings.KQ
        pool = ThreadPoolExecutor(config.release_concurrency, thread_name_prefix="patch")
        try:
            view = View(self._client, self._cache, config, self._clock)
            with view.subscribed():
                # A term that is already ours begins before the lists do, which then need no other proof.
                leader = tenure.term and Leader(self._client, view, tenure.term, config, pool)
                self._cache.start()
                while not tenure.term and keep_going():
                    if view.stand_by(patience=POLL) and not tenure.ready:
                        log.info("Standing by, and ready to take over")
                        tenure.ready = True
                if tenure.term:
                    (leader or Leader(self._client, view, tenure.term, config, pool)).run(keep_going)
        except Exception as error:
            _log_end_of_term(error)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            connection.close()


def _log_end_of_term(error: Exception) -> None:
    if isinstance(error, LeaseLost):
        log.warning("Another worker has taken over; standing by")
    elif isinstance(error, DatabaseError | InterfaceError):
        log.error("Nothing is released, as the database cannot be used: %s", error)
    else:
        log.error("The leader failed, and will start again", exc_info=error)


class LeaderStep(bootsteps.StartStopStep):
    def start(self, parent: object) -> None:
        allocator.tune()
        config = settings.KQ
        self.obj = Candidate(Client(config.kubeconfig, connections=config.release_concurrency + 72))
        self.obj.start()
