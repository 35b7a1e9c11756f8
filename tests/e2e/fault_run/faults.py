"""Each fault returns only once it has certainly struck.

A fault named `inject_` strikes at any moment. One named `strike_` is aimed at a patch of one of the `PATCHES`.
"""

import itertools
import json
import signal
import threading
import time
from contextlib import contextmanager
from functools import partial

from tests.e2e.fault_run import layout
from tests.e2e.fault_run.watcher import cpus, is_held, stop_of
from tests.e2e.production import leader, restart_worker
from tests.e2e.proxy import lose_the_reply, refuse
from tests.e2e.stack import eventually

JOB_BINDING = r"resourcebindings/job\d+-job"
PATCHES = ["steered release", "requeue", "preemption", "resumption"]


class Faults:
    def __init__(self, plane, postgres, valkey, proxy, stack, watcher, traffic, random):
        self._plane, self._postgres, self._valkey, self._proxy = plane, postgres, valkey, proxy
        self._stack, self._watcher, self._traffic, self._random = stack, watcher, traffic, random

    def deal(self):
        """Names and faults, in endless shuffled rounds of every kind. In four rounds each meets every patch."""
        # Apart from the faults' own draws, whose number depends on timing.
        shuffler = type(self._random)(self._random.random())
        for number in itertools.count():
            faults = list(self._named("inject_").items())
            for index, (name, fault) in enumerate(self._named("strike_").items(), number):
                patch = PATCHES[index % len(PATCHES)]
                faults.append((f"{name} at a {patch}", partial(fault, patch)))
            yield from shuffler.sample(faults, len(faults))
            self._proxy.reset()

    def releases_go_on(self):
        before = self._watcher.releases
        eventually(lambda: self._watcher.releases > before)

    def inject_kill(self):
        restart_worker(self._stack, leader(self._stack))

    def inject_freeze_past_the_lease(self):
        """The frozen worker wakes believing that it leads, beside the one that does."""
        frozen = leader(self._stack)
        self._stack.processes[frozen].send_signal(signal.SIGSTOP)
        eventually(lambda: leader(self._stack) != frozen)
        self.releases_go_on()
        self._stack.processes[frozen].send_signal(signal.SIGCONT)

    def inject_api_server_restart(self):
        self._outage(self._plane.stop_apiserver, self._plane.start_apiserver)

    def inject_database_restart(self):
        self._outage(self._postgres.stop, self._postgres.start)

    def inject_broker_restart(self):
        self._outage(self._valkey.stop, self._valkey.start)

    def inject_410(self):
        gone = self._proxy.inject("GET", r"/resourcebindings\?watch", refuse(410), times=2)

        def struck():
            self._proxy.end_watches("/resourcebindings")
            return gone.hits > 1

        eventually(struck)

    def inject_two_at_once(self):
        """The second comes while the product is still getting over the first."""
        for fault in self._random.sample(
            [self.inject_kill, self.inject_database_restart, self.inject_410], 2
        ):
            fault()

    def strike_kill(self, patch):
        with self._held_back(patch):
            self.inject_kill()
            if self._random.random() < 0.5:
                self.releases_go_on()

    def strike_freeze(self, patch):
        with self._held_back(patch):
            self.inject_freeze_past_the_lease()

    def strike_database_outage(self, patch):
        """The patch lands while nothing can be stored."""
        with self._held_back(patch):
            self._postgres.stop()
        self.inject_database_restart()

    def strike_410(self, patch):
        with self._held_back(patch):
            self.inject_410()

    def strike_409(self, patch):
        def touch_first(exchange):
            change = {"metadata": {"annotations": {"touched": str(time.time())}}}
            self._plane.client.patch(exchange.path, change)
            exchange.pass_on()

        self._strike(patch, touch_first, self._random.randint(1, 3))

    def strike_429(self, patch):
        self._strike(patch, refuse(429, Retry_After=1), self._random.randint(1, 3))

    def strike_500(self, patch):
        self._strike(patch, refuse(500), self._random.randint(1, 3))

    def strike_lost_reply(self, patch):
        self._strike(patch, lose_the_reply, self._random.randint(1, 3))

    def _named(self, prefix):
        names = sorted(name for name in vars(Faults) if name.startswith(prefix))
        return {name.removeprefix(prefix).replace("_", " "): getattr(self, name) for name in names}

    def _outage(self, stop, start):
        stop()
        time.sleep(self._random.uniform(0, 2))
        start()

    @contextmanager
    def _held_back(self, patch):
        """The patch is committed and sent, but reaches the API server only after the block."""
        go = threading.Event()

        def hold_back(exchange):
            go.wait()
            exchange.pass_on()

        try:
            self._strike(patch, hold_back)
            yield
        finally:
            go.set()

    def _strike(self, patch, act, times=1):
        """Give the worker cause for such patches, until so many have been struck."""
        fault = self._proxy.inject(
            "PATCH", JOB_BINDING, act, times=times, when=lambda exchange: self._kind_of(exchange) == patch
        )

        def struck():
            if fault.hits < times:
                self._provoke(patch)
                time.sleep(0.3)
            return fault.hits >= times

        eventually(struck)

    def _kind_of(self, exchange):
        body = json.loads(exchange.body)
        if stop := stop_of(body):
            return {"requeue": "requeue", "preempted": "preemption"}.get(stop["cause"])
        if not body["metadata"].get("annotations", {}).get("karmada-queues/released-at"):
            return None
        name = exchange.path.rpartition("/")[2].partition("?")[0]
        if any(stop_of(each) for each in self._watcher.all() if each["metadata"]["name"] == name):
            return "resumption"
        return "steered release" if b"karmada-queues.avoid" in exchange.body else None

    def _provoke(self, patch):
        if patch == "preemption":
            layout.move_guarantee(self._stack)
            self._traffic.submit_urgent("medium")
        elif patch != "steered release":
            running = [each["metadata"] for each in self._watcher.all() if cpus(each) and not is_held(each)]
            for chosen in self._random.sample(running, min(len(running), 1)):
                # It is refused if the work has ended meanwhile.
                self._stack.api.request(
                    "POST", "workloads/{namespace}/{name}/requeue/".format_map(chosen), {}
                )
