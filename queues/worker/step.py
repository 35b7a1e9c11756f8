"""The Celery bootstep that stands by for the lease, and leads while it holds it."""

import gc
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from celery import bootsteps
from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection

from queues.clock import Clock
from queues.karmada.client import Client
from queues.worker import STALLED
from queues.worker.cache.informers import InformerCache
from queues.worker.leader import Leader
from queues.worker.lease import LeaseLost, Term

log = logging.getLogger(__name__)

STANDBY_POLL = 0.25
PAUSE_AFTER_FAILURE = 1.0


class Candidate:
    """Any failure ends the term. The next starts from the database and a new list of bindings."""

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
            pause = STANDBY_POLL
            try:
                if term := Term.begin(settings.KQ.lease_seconds):
                    pause = self._hold(term)
            except (LeaseLost, DatabaseError, InterfaceError) as error:
                _log_end_of_term(error)
                if not isinstance(error, LeaseLost):
                    connection.close()
                    pause = PAUSE_AFTER_FAILURE
            self._stopping.wait(pause)
        connection.close()

    def _hold(self, term: Term) -> float:
        """Lead, renewing the lease for as long as passes go on. Returns how long to stand by afterwards."""
        log.info("Leading, in epoch %d", term.epoch)
        over, last_pass = threading.Event(), self._clock.monotonic()

        def keep_going() -> bool:
            nonlocal last_pass
            last_pass = self._clock.monotonic()
            return not over.is_set()

        leading = threading.Thread(target=self._lead, args=(term, keep_going), name="leader", daemon=True)
        leading.start()
        try:
            renewed = self._clock.monotonic()
            while not self._stopping.wait(min(term.seconds / 5, 1)) and leading.is_alive():
                if (stuck_for := self._clock.monotonic() - last_pass) > settings.KQ.stall_seconds:
                    leading.name = STALLED
                    log.error("The leader has finished no pass for %d s, so it gives up its lease", stuck_for)
                    return term.seconds
                if self._clock.monotonic() - renewed >= term.seconds / 5:
                    term.renew()
                    renewed = self._clock.monotonic()
        finally:
            over.set()
            leading.join(timeout=3)
            with suppress(DatabaseError, InterfaceError):
                term.end()
        return PAUSE_AFTER_FAILURE

    def _lead(self, term: Term, keep_going: Callable[[], bool]) -> None:
        pool = ThreadPoolExecutor(settings.KQ.release_concurrency, thread_name_prefix="patch")
        try:
            Leader(self._client, self._cache, term, settings.KQ, self._clock, pool).run(keep_going)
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
        # Parsing a list makes millions of short-lived objects, and by default each few hundred start a collection.
        gc.set_threshold(50_000)
        config = settings.KQ
        self.obj = Candidate(Client(config.kubeconfig, connections=config.release_concurrency + 24))
        self.obj.start()
