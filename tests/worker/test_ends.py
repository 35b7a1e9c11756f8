"""Each workload's history ends with one event that has an outcome."""

from dataclasses import replace

import pytest

from queues.core.admission.scope import Scope
from queues.core.objects import selectors
from queues.karmada import paths, registration
from queues.models import Event, Run, Workload
from tests.worker.memory_gate import GATE
from tests.worker.stepped_worker import add_queue, row

FAILED = {"conditions": [{"type": "Failed", "status": "True"}]}
BEING_DELETED = {"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}


def ends():
    found = Event.objects.filter(action__in=("finished", "deleted")).order_by("id")
    return list(found.values_list("uid", "queue", "outcome"))


@pytest.fixture
def uid(worker, karmada):
    """That of a job that has run for half a minute, and fills its queue."""
    add_queue(cpu=1)
    karmada.submit("job")
    worker.settle()
    worker.settle(30)
    return row("job").uid


@pytest.mark.parametrize("pause", [True, False], ids=["deleted later", "deleted at once"])
@pytest.mark.parametrize("outcome", ["succeeded", "failed"])
def test_a_job_that_finishes_has_that_end_alone_and_only_a_success_is_learnt_from(
    worker, karmada, uid, outcome, pause
):
    if outcome == "failed":
        karmada.report("job", **FAILED)
    else:
        karmada.finish("job")
    if pause:
        worker.settle()
    karmada.discard("job")
    worker.settle()
    assert ends() == [(uid, "team", outcome)]
    assert [30 < run.seconds < 40 for run in Run.objects.all()] == [True] * (outcome == "succeeded")


@pytest.mark.parametrize("down", [False, True], ids=["watched", "with no worker"])
@pytest.mark.parametrize("again", [False, True], ids=["for good", "and made again"])
def test_a_job_that_is_deleted_while_it_runs_ends_as_deleted_once(worker, karmada, uid, again, down):
    karmada.discard("job")
    if again:
        karmada.submit("job")
    for restart in (down, True):
        if restart:
            worker.restart()
        worker.settle()
        assert ends() == [(uid, "team", "deleted")]
    assert (Workload.objects.count(), Run.objects.count()) == (again, 0)


@pytest.mark.parametrize("down", [False, True])
def test_a_namesake_of_a_finished_job_has_its_own_end(worker, karmada, uid, down):
    karmada.finish("job")
    worker.settle()
    karmada.discard("job")
    karmada.submit("job")
    if down:
        worker.restart()
    worker.settle()
    karmada.finish("job")
    worker.settle()
    assert ends() == [(uid, "team", "succeeded"), (row("job").uid, "team", "succeeded")]


def test_a_job_that_finished_while_no_worker_ran_has_its_end(worker, karmada, uid):
    karmada.finish("job")
    worker.restart()
    worker.settle()
    assert ends() == [(uid, "team", "succeeded")]


def test_a_job_that_was_released_and_deleted_before_it_had_a_row_has_an_end(worker, karmada):
    worker.settle()
    karmada.submit("brief")
    uid = karmada.workload("brief")["metadata"]["uid"]
    worker.decide()
    worker.send()
    assert not (karmada.is_suspended("brief") or Workload.objects.exists())
    karmada.discard("brief")
    worker.settle()
    assert ends() == [(uid, "default", "deleted")]


@pytest.mark.parametrize("name", ["job", "waits"])
def test_a_binding_that_a_finalizer_keeps_for_a_while_ends_once(worker, karmada, uid, name):
    karmada.submit("waits")
    worker.settle()
    uid = row(name).uid
    karmada.edit_binding(name, BEING_DELETED)
    worker.settle()
    karmada.discard(name)
    worker.settle()
    assert ends() == [(uid, "team", "deleted")]


def test_a_finished_job_whose_reports_go_as_it_is_deleted_keeps_its_end(worker, karmada, uid):
    karmada.finish("job")
    worker.settle()
    karmada.edit_binding("job", BEING_DELETED | {"status": {"aggregatedStatus": None}})
    worker.settle()
    karmada.discard("job")
    worker.settle()
    assert ends() == [(uid, "team", "succeeded")]


@pytest.mark.parametrize("down", [False, True])
def test_work_whose_namespace_is_no_longer_managed_has_not_ended(worker, karmada, down):
    gate = replace(GATE, scope=Scope(selectors.parse("managed")))
    karmada.put(paths.NAMESPACES, {"metadata": {"name": "team", "labels": {"managed": "yes"}}})
    karmada.put(paths.WEBHOOKS, registration.build(gate, registration.Address("https://gate", b"")))
    worker.restart(gate=gate)
    karmada.submit("job")
    worker.settle()
    assert row("job").state == "running"
    karmada.put(paths.NAMESPACES, {"metadata": {"name": "team"}})
    if down:
        worker.restart()
    worker.settle()
    assert not Workload.objects.exists()
    karmada.discard("job")
    worker.settle()
    assert ends() == []
