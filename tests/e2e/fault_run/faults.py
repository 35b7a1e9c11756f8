"""Each fault returns only once it has certainly struck."""

import signal
import threading
import time
from contextlib import contextmanager

from tests.e2e.production import leader, restart_worker
from tests.e2e.proxy import lose_the_reply, refuse
from tests.e2e.stack import eventually

RELEASE = ("PATCH", r"resourcebindings/job\d+-job")


class Faults:
    def __init__(self, plane, postgres, valkey, proxy, stack, watcher, random):
        self._plane, self._postgres, self._valkey, self._proxy = plane, postgres, valkey, proxy
        self._stack, self._watcher, self._random = stack, watcher, random

    def deal(self, count):
        """Shuffled rounds of every kind."""
        kinds = [getattr(self, name) for name in sorted(vars(Faults)) if name.startswith("inject_")]
        rounds = (self._random.sample(kinds, len(kinds)) for _ in range(0, count, len(kinds)))
        return [fault for each in rounds for fault in each][:count]

    def releases_go_on(self):
        before = self._watcher.releases
        eventually(lambda: self._watcher.releases > before)

    def inject_kill(self):
        restart_worker(self._stack, leader(self._stack))

    def inject_kill_between_reserve_and_patch(self):
        with self._patch_held_back():
            self.inject_kill()
            if self._random.random() < 0.5:
                self.releases_go_on()

    def inject_freeze_past_the_lease(self):
        frozen = leader(self._stack)
        self._stack.processes[frozen].send_signal(signal.SIGSTOP)
        eventually(lambda: leader(self._stack) != frozen)
        self.releases_go_on()
        self._stack.processes[frozen].send_signal(signal.SIGCONT)

    def inject_freeze_between_reserve_and_patch(self):
        with self._patch_held_back():
            self.inject_freeze_past_the_lease()

    def inject_api_server_restart(self):
        self._outage(self._plane.stop_apiserver, self._plane.start_apiserver)

    def inject_database_restart(self):
        self._outage(self._postgres.stop, self._postgres.start)

    def inject_broker_restart(self):
        self._outage(self._valkey.stop, self._valkey.start)

    def inject_409(self):
        def touch_first(exchange):
            change = {"metadata": {"annotations": {"touched": str(time.time())}}}
            self._plane.client.patch(exchange.path, change)
            exchange.pass_on()

        self._on_releases(touch_first)

    def inject_410(self):
        gone = self._proxy.inject("GET", r"/resourcebindings\?watch", refuse(410))

        def struck():
            self._proxy.end_watches("/resourcebindings")
            return gone.hits > 0

        eventually(struck)

    def inject_429(self):
        self._on_releases(refuse(429, Retry_After=1))

    def inject_500(self):
        self._on_releases(refuse(500))

    def inject_lost_reply(self):
        self._on_releases(lose_the_reply)

    def _on_releases(self, act):
        times = self._random.randint(1, 3)
        self._proxy.inject(*RELEASE, act, times=times).happens(times)

    def _outage(self, stop, start):
        stop()
        time.sleep(self._random.uniform(0, 2))
        start()

    @contextmanager
    def _patch_held_back(self):
        """A release is reserved and sent, but reaches the API server only after the block."""
        go = threading.Event()

        def hold_back(exchange):
            go.wait()
            exchange.pass_on()

        self._proxy.inject(*RELEASE, hold_back).happens()
        try:
            yield
        finally:
            go.set()
