"""The real leader and informer cache with no threads: the test says when each watch, pass and patch runs."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

from django.conf import settings

from queues.core.quota import resources
from queues.karmada.client import ApiError
from queues.models import Event, Lease, Override, Workload
from queues.services import holds
from queues.services.edits import editing
from queues.services.queues import definitions
from queues.worker.cache.informers import InformerCache
from queues.worker.leader import Leader
from queues.worker.lease import Term
from queues.worker.view import View
from tests.services.support import ADMIN


def _watch(cache):
    for reflector in cache.reflectors.values():
        with suppress(ApiError):
            reflector.list_and_watch()
            reflector.resync_if_wanted()


class SteppedStandby:
    def __init__(self, worker, cache):
        self.cache, self.view = cache, View(worker.karmada, cache, worker.config, worker.clock)
        self.subscription = ExitStack()
        self.subscription.enter_context(self.view.subscribed())
        cache.start()

    def follow(self):
        _watch(self.cache)
        self.view.stand_by(patience=0)


class SteppedWorker:
    def __init__(self, karmada):
        self.karmada, self.clock = karmada, karmada.clock
        self.config = replace(settings.KQ, events_per_second=0)
        # Patches that have been committed and not yet sent. They outlive their leader, as a slow request would.
        self.unsent = []
        self.more_controllers = []
        self._term = ExitStack()
        self.restart()

    def restart(self, **config):
        """As after a crash: nothing in memory is kept."""
        self.config = replace(self.config, **config)
        self.cache = InformerCache(self.karmada, self.clock)
        self.new_term()

    def new_term(self):
        self.end_term()
        self.hand_over(SteppedStandby(self, self.cache))

    def standby(self):
        """Another worker, with watches of its own."""
        return SteppedStandby(self, InformerCache(self.karmada, self.clock))

    def hand_over(self, standby):
        """The leader is killed, and its lease lapses. From then on this is the other worker."""
        self.end_term()
        Lease.objects.update(expires=None)
        self.cache = standby.cache
        self.leader = Leader(self.karmada, standby.view, Term.begin(10), self.config, self)
        self._term.enter_context(standby.subscription)
        self._term.callback(self.leader.close)

    def end_term(self):
        self._term.close()

    def submit(self, function, *arguments):
        """The leader's pool of threads."""
        self.unsent.append(partial(function, *arguments))

    def watch(self):
        _watch(self.cache)

    def run_pass(self):
        self.leader.take_messages(patience=0)
        self.leader.run_pass()

    def decide(self):
        """Up to the point where patches are committed, but not sent."""
        self.watch()
        self.run_pass()

    def send(self):
        while self.unsent:
            self.unsent.pop(0)()

    def settle(self, seconds=0, *, controllers=True):
        """Let time pass, then run everything until Karmada stops changing and the rows are written."""
        self.clock.seconds += seconds
        quiet = 0
        for _ in range(200):
            before = self.karmada.version
            self.decide()
            self.send()
            if controllers:
                self.karmada.detect()
                self.karmada.schedule()
                for controller in self.more_controllers:
                    controller()
            self.clock.seconds += 0.3
            quiet = quiet + 1 if self.karmada.version == before else 0
            if quiet == 4:
                return
        raise AssertionError("the worker and Karmada never came to rest")


def add_queue(name="team", cpu=None, **values):
    capacity = {} if cpu is None else {"cpu": cpu}
    definitions.create(
        actor=ADMIN, values={"name": name, "namespaces": [name], "capacity": capacity, **values}
    )


def set_capacity(name, cpu):
    definitions.update(actor=ADMIN, name=name, values={"capacity": {"cpu": cpu}})


def override(name, **values):
    """As the services write one, without their checks of the workload's row."""
    with editing() as revision:
        Override.objects.update_or_create(uid=row(name).uid, defaults={**values, "revision": revision})


def requeue(name):
    override(name, requeue_run=row(name).placed_at)


def hold_cluster(name, *, held=True):
    holds.set_held(actor=ADMIN, scope="cluster", target=name, held=held)


def row(name):
    return Workload.objects.get(name=name)


def shown(name):
    """Why it waits or else its state, and the CPUs that it is charged."""
    found = row(name)
    return found.reason or found.state, int(resources.to_text(found.charged).get("cpu", 0))


def released():
    events = Event.objects.filter(action="released").order_by("at")
    return [key.partition("/")[2].rpartition("-")[0] for key in events.values_list("workload", flat=True)]
