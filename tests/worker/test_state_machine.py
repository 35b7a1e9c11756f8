"""Random histories of the whole worker, checked against its promises after every step.

TEST_STEPS makes a longer run, of more histories.
"""

import math
import os
import random
from collections import Counter
from contextlib import suppress

import pytest
from django.db.models import F

from queues.core import names
from queues.core.objects import binding as bindings
from queues.core.objects.kinds import Kinds
from queues.karmada import paths
from queues.karmada.client import ApiError
from queues.models import AdmissionRecord, Cluster, Hold, QueueStatus, Workload
from queues.models.usage import UsageInterval
from queues.models.zero import Sleep
from queues.services import holds
from queues.services.errors import Conflict, Unavailable
from queues.services.queues import definitions
from queues.services.zero import sleep, sleep_upkeep
from tests import builders
from tests.services.support import ADMIN
from tests.worker import outages
from tests.worker.memory_karmada import pod_template
from tests.worker.stepped_worker import add_queue, hold_cluster, override, requeue, row, shown
from tests.worker.test_pools import add_pools
from tests.worker.test_pools import cpus as cpus_by_pool
from tests.worker.test_stopping import DIVIDED, ONE, VOLUMES, WITH_CLAIM

CAPACITY = {"team": 5, "other": 4}
LIMITS = {"team": {}, "other": {"start_timeout_seconds": 10, "max_runtime_seconds": 25}}
SHARING = {
    "team": {"parent": "dept", "guarantee": {"cpu": 3}, "preemptible": "all", "elastic": True},
    "other": {
        "parent": "dept",
        "guarantee": {"cpu": 3},
        "preemptible": "all",
        "preempt_lower_priority": True,
    },
}
FEDERATION = 7
RATIONS = {"cpu@h100": 4, "cpu@a100": 4}
POOLS = {
    "team": {"pools": ["h100", "a100"], "guarantee": {"cpu@h100": 2}},
    "other": {"guarantee": {"cpu@h100": 1, "cpu@a100": 2}},
}
SETUPS, STEPS = ["flat", "sharing", "pools"], 300
SEEDS = math.ceil(int(os.environ.get("TEST_STEPS", "10800")) / STEPS / len(SETUPS))


class History:
    """`steps` holds what may happen next, each with its weight."""

    def __init__(self, worker, members, seed, *, elastic=False):
        self.worker, self.karmada, self.random = worker, worker.karmada, random.Random(seed)
        self.members, self.faults, self.elastic = members, True, elastic
        self.losses, self.standby = [], worker.standby()
        # The clusters that each of our sleepers was on, and so has its volumes on.
        self.sleepers = {}
        self.karmada.on_patch = self._on_patch
        self.steps = {
            self.create: 6,
            self.end: 3,
            self.delete: 1,
            self.recreate: 1,
            self.scale: 4,
            self.relabel: 2,
            self.change_requests: 3,
            self.toggle_suspend: 2,
            self.put_to_sleep: 3,
            self.wake: 2,
            self.requeue: 4,
            self.toggle_sleep_by_hold: 2,
            self.toggle_cluster_hold: 1,
            self.upset_members: 1,
            members.reconcile: 8,
            self.replace_cluster: 0.5,
            self.karmada.detect: 4,
            self.toggle_hold: 1,
            self.toggle_lag: 1,
            self.wait: 2,
            self.send_one: 12,
            worker.watch: 10,
            worker.run_pass: 12,
            lambda: worker.cache.resync(): 1,
            worker.new_term: 0.5,
            worker.restart: 0.5,
            lambda: self.standby.follow(): 3,
            self.fail_over: 1,
            self.karmada.schedule: 8,
        }

    def step(self):
        self.random.choices(list(self.steps), list(self.steps.values()))[0]()

    def create(self, name=None):
        name = name or f"w{self.karmada.version}"
        self.members.pods.pop(name, None)
        self.karmada.submit(
            name,
            self.random.randint(1, 5 if self.elastic else 3),
            labels={names.MIN_REPLICAS: "1"} if self.elastic and self.random.random() < 0.4 else {},
            kind=(kind := self.random.choice(["Job", "Job", "Deployment"])),
            namespace=self.random.choice(list(CAPACITY)),
            placement=self.random.choice([ONE, DIVIDED]),
            spec={"completions": 9, **WITH_CLAIM} if kind == "Job" else WITH_CLAIM,
        )

    def end(self):
        for name in self._pick(lambda name: self._kind(name) == "Job" and self.karmada.pods(name)):
            self.karmada.finish(name)

    def delete(self):
        for name in self._pick():
            self.karmada.discard(name)
            self.sleepers.pop(name, None)

    def recreate(self):
        for name in self._pick():
            self.karmada.discard(name)
            self.sleepers.pop(name, None)
            self.create(name)

    def scale(self):
        for name in self._pick(lambda name: self._kind(name) == "Deployment"):
            self.karmada.scale(name, self.random.randint(0, 6))
            self.sleepers.pop(name, None)

    def put_to_sleep(self):
        for name in self._pick(lambda name: self._kind(name) == "Deployment" and self.karmada.pods(name)):
            clusters = set(self.karmada.placed(name))
            if self._request(sleep.sleep, name):
                self.sleepers[name] = clusters

    def wake(self):
        for name in self._pick(lambda name: name in self.sleepers):
            del self.sleepers[name]
            self._request(sleep.wake, name)

    def requeue(self):
        for name in self._pick(
            lambda name: Workload.objects.filter(name=name).exclude(placed_at=None).exists()
        ):
            requeue(name)

    def toggle_sleep_by_hold(self):
        for name in self._pick(lambda name: Workload.objects.filter(name=name, kind="Deployment").exists()):
            override(name, sleep_replicas=self.random.choice([None, None, 0, 1]))

    def toggle_cluster_hold(self):
        for name in Cluster.objects.values_list("name", flat=True):
            hold_cluster(name, held=self.random.random() < 0.2)

    def upset_members(self):
        trouble = self.random.choice(
            [self.members.silent, self.members.never_ready, self.members.refusing_counts]
        )
        trouble.symmetric_difference_update(self._pick())

    def replace_cluster(self):
        """Not while an edit is held, as a failover lets that edit pass, and is flagged for it."""
        if any(
            names.EDIT_HELD in each["metadata"].get("annotations", {})
            for each in self.karmada.all(paths.BINDINGS)
        ):
            return
        leaving = self.random.choice(self.karmada.all(paths.CLUSTERS))["metadata"]
        if leaving["labels"]:
            # Karmada may replace what was lost in any pool that is not steered round, whatever room that has.
            return
        self.karmada.put(paths.CLUSTERS, builders.cluster(f"member{self.karmada.version}"))
        self.karmada.remove(paths.CLUSTERS, "", leaving["name"])

    def change_requests(self):
        """Not of work that has yet to fail over, for the reason that `replace_cluster` gives."""
        present = {each["metadata"]["name"] for each in self.karmada.all(paths.CLUSTERS)}
        for name in self._pick(lambda name: self._kind(name) == "Deployment"):
            if not present.issuperset(self.karmada.placed(name)):
                return
            self.karmada.edit(
                name, {"spec": {"template": pod_template(self.random.randint(1, 2), volumes=VOLUMES)}}
            )

    def toggle_suspend(self):
        for name in self._pick(lambda name: self._kind(name) == "Job"):
            self.karmada.edit(
                name, {"spec": {"suspend": not self.karmada.workload(name)["spec"].get("suspend")}}
            )

    def relabel(self):
        for name in self._pick():
            priority = str(self.random.randint(0, 3))
            self.karmada.edit(name, {"metadata": {"labels": {"karmada-queues/priority": priority}}})

    def toggle_hold(self):
        queue, held = self.random.choice(list(CAPACITY)), self.random.random() < 0.3
        holds.set_held(actor=ADMIN, scope="queue", target=queue, held=held)

    def fail_over(self):
        self.worker.hand_over(self.standby)
        self.standby = self.worker.standby()

    def toggle_lag(self):
        self.karmada.lagging = {paths.BINDINGS} if self.random.random() < 0.4 else set()

    def wait(self):
        self.worker.clock.seconds += self.random.choice([0.1, 1, 10])

    def send_one(self):
        if unsent := self.worker.unsent:
            unsent.pop(self.random.randrange(len(unsent)))()

    def calm_down(self):
        self.faults, self.karmada.lagging = False, set()
        for queue in CAPACITY:
            holds.resume(actor=ADMIN, scope="queue", target=queue)
        for trouble in (self.members.silent, self.members.never_ready, self.members.refusing_counts):
            trouble.clear()
        while self.worker.unsent:
            self.send_one()
        self.worker.settle(61)
        Sleep.objects.update(changed=F("changed") - sleep_upkeep.IN_FLIGHT)
        sleep_upkeep.notice_wakes()
        self.worker.settle(61)
        self.worker.settle(6)

    def cpus(self, queue):
        ours = (n for n in self.karmada.names() if self.karmada.binding(n)["metadata"]["namespace"] == queue)
        return sum(map(self._cpus_of, ours))

    def _cpus_of(self, name):
        """The pods that we have told to stop count until they are gone. An owner's scale-down is free at once."""
        mark = bindings.read(self.karmada.binding(name), Kinds()).stopped
        if not mark or self.karmada.has_finished(name):
            return self.karmada.cpus(name)
        present = self.karmada.placed(name)
        left = sum(
            min(n, mark.clusters.get(c, 0))
            for c, n in self.members.pods.get(name, {}).items()
            if c in present
        )
        return max(self.karmada.cpus(name), left)

    def check_capacities(self):
        used = {queue: self.cpus(queue) for queue in CAPACITY}
        assert all(used[queue] <= CAPACITY[queue] for queue in used) and sum(used.values()) <= FEDERATION, (
            used
        )

    def check_rations(self):
        assert all(cpus <= RATIONS[f"cpu@{pool}"] for pool, cpus in cpus_by_pool(self.karmada).items())
        for name in self.karmada.names():
            if self.karmada.binding(name)["metadata"]["namespace"] == "team":
                assert len(cpus_by_pool(self.karmada, name)) <= 1, name

    def check_volumes(self):
        assert not self.losses
        for name, clusters in self.sleepers.items():
            present = {each["metadata"]["name"] for each in self.karmada.all(paths.CLUSTERS)}
            assert set(self.karmada.placed(name)) >= clusters & present, name

    def check_at_rest(self):
        for name in self.karmada.names():
            reason, charged = shown(name)
            spec = self.karmada.workload(name)["spec"]
            assert row(name).replicas == spec.get("replicas", spec.get("parallelism")), name
            assert charged == self.karmada.cpus(name), name
            assert reason not in (
                "pending",
                "released",
                "AwaitingTurn",
                "Releasing",
                "ReleaseRefused",
                "Stopping",
                "Preempting",
            ), name
            assert reason != "WorkloadHeld" or Hold.objects.filter(target=row(name).uid), name
            # No suspend field is left set, and no stop is left standing, for work that is shown as running.
            marks = self.karmada.workload(name)["metadata"].get("annotations", {})
            assert names.SUSPENDED not in marks or row(name).stopped, name
            is_whole = (
                row(name).replicas == row(name).placed_replicas and self.karmada.dispatched[name] == spec
            )
            assert (
                row(name).state in ("pending", "zero", "finished") or is_whole or "Asleep" in row(name).flags
            ), name
        for status in QueueStatus.objects.all():
            assert status.used.get("cpu", 0) == 1000 * self.cpus(status.name)
        assert not [each for each in AdmissionRecord.objects.all() if each.reservation]

    def check_usage(self):
        """At rest. Intervals are stored for good, so a moment that was ever counted twice shows here."""
        ends, open_now = {}, Counter()
        for each in UsageInterval.objects.order_by("start", F("end").asc(nulls_last=True)):
            run, end = (each.binding_uid, each.pool), math.inf if each.end is None else each.end
            assert ends.get(run, 0) <= each.start <= end, each.workload
            ends[run] = end
            open_now[each.workload] += each.amount["cpu"] if each.end is None else 0
        assert open_now == Counter({each.key: each.charged.get("cpu", 0) for each in Workload.objects.all()})

    def _on_patch(self, apply):
        return self._with_faults(lambda: self._keeping_volumes(apply))

    def _keeping_volumes(self, apply):
        """Every workload here has a claim, so no patch of ours may take one off a cluster that is still there."""
        present = {each["metadata"]["name"] for each in self.karmada.all(paths.CLUSTERS)}
        before = {name: present.intersection(self.karmada.placed(name)) for name in self.karmada.names()}
        reply = apply()
        self.losses += [name for name, had in before.items() if not had <= set(self.karmada.placed(name))]
        return reply

    def _with_faults(self, apply):
        fault = self.random.random() if self.faults else 1
        if fault < 0.06:
            apply()
        elif fault < 0.12:
            self.worker.unsent.append(lambda: _late(apply))
        elif fault < 0.2:
            raise ApiError(self.random.choice([403, 429, 500]), "injected")
        else:
            return apply()
        raise ApiError(0, "no reply")

    def _request(self, action, name):
        """A person's request, which is may be refused or fail."""
        workload = Workload.objects.filter(name=name).first()
        with suppress(Conflict, Unavailable):
            return workload and action(actor=ADMIN, workload=workload)

    def _kind(self, name):
        return self.karmada.binding(name)["spec"]["resource"]["kind"]

    def _pick(self, wanted=lambda name: True):
        found = list(filter(wanted, self.karmada.names()))
        return self.random.sample(found, min(len(found), 1))


def _late(apply):
    try:
        apply()
    except ApiError as error:
        assert error.status in (404, 409)


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("seed", range(SEEDS))
def test_pods_stay_within_capacity_and_all_is_accounted_for_at_rest(worker, members, setup, seed):
    shares, rations = setup != "flat", RATIONS if setup == "pools" else {}
    if rations:
        add_pools(worker.karmada)
    if shares:
        add_queue("dept", namespaces=[])
    for name, cpu in CAPACITY.items():
        fields = (SHARING[name] if shares else {}) | (POOLS[name] if rations else {})
        add_queue(name, cpu, **LIMITS[name], **fields)
    definitions.update_federation(actor=ADMIN, values={"capacity": {"cpu": FEDERATION, **rations}})
    history = History(worker, members, seed, elastic=shares)
    history.steps |= outages.steps(worker, history.random)
    worker.settle()

    for _ in range(STEPS):
        history.step()
        history.check_capacities()
        history.check_volumes()
        if rations:
            history.check_rations()

    history.calm_down()
    history.check_capacities()
    history.check_volumes()
    history.check_at_rest()
    history.check_usage()
