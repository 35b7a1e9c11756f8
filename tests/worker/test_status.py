"""What the rows and totals say."""

from dataclasses import replace

import pytest

from queues.core.admission.scope import Scope
from queues.core.objects import selectors
from queues.core.scheduler.scheduler import Scheduler
from queues.karmada import paths, registration
from queues.models import FederationStatus, Namespace, Workload
from queues.services.queues import definitions
from queues.services.workloads import actions, kinds
from tests.core.scheduler.test_work_done import counting
from tests.services.support import ADMIN
from tests.worker.memory_gate import GATE
from tests.worker.memory_karmada import pod_template
from tests.worker.stepped_worker import add_queue, row, set_capacity, shown


def rule(kind, workload):
    kinds.save(actor=ADMIN, values={"kind": kind, "workload": workload})


@pytest.mark.parametrize("kind", ["Gadget", "Widget"])
def test_a_kind_that_karmada_cannot_count_is_at_zero_only_if_it_says_so_itself(worker, karmada, kind):
    rule("Gadget.example.io", True)
    karmada.submit("thing", 3, kind=kind, sized=False)
    worker.settle()
    found = row("thing")
    assert (found.state, found.flags, found.replicas) == ("running", "Unmetered", 3)
    assert not karmada.is_suspended("thing")

    karmada.scale("thing", 0)
    worker.restart()
    worker.settle()
    found = row("thing")
    assert (found.state, found.flags, found.last_replicas) == ("zero", "Parked", 3)


def test_a_held_edit_is_counted_as_running_but_not_as_a_scale_up(worker, karmada):
    add_queue(cpu=4)
    for name in ("edited", "scaled"):
        karmada.submit(name, 2, kind="Deployment")
    worker.settle()
    karmada.edit("edited", {"spec": {"template": pod_template(2)}})
    karmada.scale("scaled", 3)
    worker.settle()
    status = FederationStatus.load()
    assert (status.counts["EditHeld"], status.counts["HeldScaleUp"], status.running) == (1, 1, 2)


def test_a_count_outlasts_a_rule_that_unlists_its_workload(worker, karmada):
    karmada.submit("web", 3, kind="Deployment", cpu=0)
    worker.settle()
    karmada.scale("web", 0)
    worker.settle()
    rule("Deployment.apps", False)
    worker.settle()
    assert not Workload.objects.exists()
    worker.restart()
    worker.settle()
    rule("Deployment.apps", True)
    worker.settle()
    assert row("web").last_replicas == 3


def test_one_born_at_zero_is_known_as_such_though_karmada_places_it_at_once(worker, karmada):
    worker.settle()
    karmada.submit("web", 0, kind="Deployment", cpu=0)
    karmada.schedule()
    worker.settle()
    assert row("web").last_replicas == 0


def test_work_that_went_to_zero_while_it_waited_was_never_placed(worker, karmada):
    add_queue(cpu=2)
    for name, replicas in (("ran", 2), ("waited", 3)):
        karmada.submit(name, replicas, kind="Deployment")
    worker.settle()
    for name in ("ran", "waited"):
        karmada.scale(name, 0)
    worker.settle()
    assert (row("ran").never_placed, row("waited").never_placed) == (False, True)


def test_a_peak_counts_only_what_was_placed(worker, karmada):
    karmada.submit("runs", 2)
    karmada.submit("too-large", 1000)
    worker.settle()
    actions.release_now(actor=ADMIN, workload=row("too-large"), force=True)
    worker.settle()
    assert shown("too-large") == ("Unschedulable", 1000)
    assert Namespace.objects.get(name="team").peak == {"cpu": 2000, "pods": 2}


def test_a_job_with_too_many_kinds_of_resource_waits_and_bloats_nothing(worker, karmada):
    many = {f"example.io/r{number}": 1 for number in range(3000)}
    Namespace.objects.create(name="team", peak=many)
    worker.restart()
    karmada.submit("job", cpu=0, replicaRequirements={"resourceRequest": many})
    worker.settle()
    assert (shown("job"), row("job").detail) == (
        ("Unreadable", 0),
        "it requests 3000 kinds of resource, and the limit is 64",
    )
    assert (FederationStatus.load().wanted, len(Namespace.objects.get(name="team").peak)) == ({}, 65)


def test_unmanaged_work_takes_room_from_a_federation_that_follows_its_clusters(worker, karmada):
    gate = replace(GATE, scope=Scope(selectors.parse("managed")))
    karmada.put(paths.NAMESPACES, {"metadata": {"name": "team", "labels": {"managed": "yes"}}})
    karmada.put(paths.WEBHOOKS, registration.build(gate, registration.Address("https://gate", b"")))
    worker.restart(gate=gate)
    definitions.update_federation(actor=ADMIN, values={"follow_clusters": True})
    karmada.submit("outside", 100, namespace="other")
    karmada.edit_binding("outside", {"spec": {"suspension": None}})
    worker.settle()
    karmada.submit("inside", 30)
    worker.settle()
    assert (FederationStatus.load().unmanaged["cpu"], karmada.pods("inside")) == (100_000, 0)
    karmada.finish("outside")
    worker.settle()
    assert (FederationStatus.load().unmanaged, karmada.pods("inside")) == ({}, 30)


def test_reasons_wait_for_the_end_of_a_drain_unless_new_work_needs_one(worker, karmada):
    add_queue(cpu=0)
    for name in ("one", "two"):
        karmada.submit(name, cpu=1)
    worker.settle()
    assert row("two").reason == "NeverFits"

    set_capacity("team", 1)
    with counting(Scheduler, "explain") as explained:
        for _ in range(3):
            worker.clock.seconds += 1
            worker.decide()
        assert (len(worker.unsent), explained.call_count) == (1, 0)
    karmada.submit("three", cpu=1)
    for _ in range(2):
        worker.clock.seconds += 1
        worker.decide()
    assert row("three").reason == "QueueFull"

    worker.settle()
    assert (row("one").state, row("two").reason) == ("running", "QueueFull")
