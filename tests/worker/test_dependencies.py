"""`karmada-queues/after`, through the whole worker."""

from datetime import UTC, datetime

import pytest
from django.utils import timezone

from queues.core import names
from queues.karmada import paths
from queues.models import Workload
from queues.models.dependencies import SeenSteps
from queues.services.forecast import forecaster, outlook
from queues.services.queries import dependencies
from queues.services.queries.quota_view import QuotaView
from queues.services.workloads import actions
from tests.services.support import ADMIN
from tests.worker.stepped_worker import add_queue, released, requeue, row, shown
from tests.worker.test_ends import BEING_DELETED, FAILED

WAITS, BLOCKED, RUNS = ("AwaitingDependency", 0), ("DependencyFailed", 0), ("running", 1)


@pytest.fixture
def submit(worker, karmada):
    def create(name, after=None, runtime="", **given):
        karmada.submit(name, labels={names.EXPECTED_RUNTIME: runtime}, **given)
        if after is not None:
            run_after(karmada, name, after)

    add_queue(cpu=4)
    worker.settle()
    return create


def run_after(karmada, name, steps):
    karmada.edit(name, {"metadata": {"annotations": {names.AFTER: steps}}})


def message(name):
    return QuotaView(ADMIN, [row(name)]).message(row(name))


def chain(name):
    return dependencies.describe(ADMIN, [row(name)])[row(name).key]


def test_it_waits_out_of_line_until_every_step_has_succeeded(worker, karmada, submit):
    submit("train", "prepare, job/fetch", replicas=4)
    submit("prepare")
    submit("unrelated")
    submit("fetch", namespace="other")
    worker.settle()
    assert (shown("train"), shown("unrelated")) == (WAITS, RUNS)
    assert message("train") == "waits for job/fetch (which does not exist yet) and prepare to succeed"

    karmada.finish("fetch")
    karmada.finish("prepare")
    worker.settle()
    assert message("train") == "waits for job/fetch (which does not exist yet) to succeed"

    karmada.discard("fetch")
    submit("fetch")
    worker.settle()
    assert chain("train").after == [
        ("prepare", "succeeded", "team/prepare-job"),
        ("job/fetch", "unfinished", "team/fetch-job"),
    ]
    assert chain("fetch")[1:] == (["team/train-job"], 1)

    karmada.finish("fetch")
    worker.settle()
    assert shown("train") == ("QueueFull", 0)
    karmada.finish("unrelated")
    worker.settle()
    assert shown("train") == ("running", 4)

    karmada.discard("train")
    worker.settle()
    assert chain("fetch").dependents == []


def test_a_failure_stands_until_a_new_run_and_is_not_passed_on(worker, karmada, submit):
    for name, after in (("a", None), ("b", "a"), ("c", "b")):
        submit(name, after)
    worker.settle()
    karmada.report("a", **FAILED)
    worker.settle()
    assert (shown("b"), shown("c")) == (BLOCKED, WAITS)
    assert "a failed" in message("b")

    karmada.discard("a")
    worker.settle()
    worker.restart()
    worker.settle()
    assert shown("b") == BLOCKED

    submit("a")
    worker.settle()
    assert shown("b") == WAITS
    karmada.finish("a")
    worker.settle()
    assert (shown("b"), shown("c")) == (RUNS, WAITS)


@pytest.mark.parametrize("pace", ["later", "at once", "by a finalizer"])
def test_a_deleted_success_counts_for_what_was_waiting_even_after_a_restart_and_for_nothing_later(
    worker, karmada, submit, pace
):
    for name, after in (("a", None), ("b", None), ("early", "a b")):
        submit(name, after)
    worker.settle()
    karmada.finish("a")
    if pace == "later":
        worker.settle()
    if pace == "by a finalizer":
        karmada.edit_binding("a", BEING_DELETED)
    else:
        karmada.discard("a")
    submit("late", "a b")
    worker.decide()
    Workload.objects.all().delete()
    worker.restart()
    worker.settle(3600)

    karmada.finish("b")
    worker.settle()
    assert (shown("early"), shown("late")) == (RUNS, WAITS)
    assert chain("early").after[0] == ("a", "succeeded", "")
    assert message("late") == "waits for a (which does not exist yet) to succeed"


def test_a_success_that_is_deleted_before_the_waiting_workload_has_been_read_still_counts(
    worker, karmada, submit
):
    submit("a")
    worker.settle()
    submit("b", "a")
    karmada.finish("a")
    karmada.discard("a")
    worker.settle()
    assert shown("b") == RUNS


def test_a_pipeline_that_is_submitted_again_waits_for_its_new_steps(worker, karmada, submit):
    for _ in range(2):
        submit("b", "a")
        submit("a")
        worker.settle()
        assert shown("b") == WAITS
        karmada.finish("a")
        worker.settle()
        assert shown("b") == RUNS
        karmada.discard("a")
        karmada.discard("b")


def test_what_was_seen_outlives_a_binding_that_is_made_again_and_a_new_run_of_the_step(
    worker, karmada, submit
):
    submit("a")
    submit("b", "a, other")
    unreleased = karmada.binding("b")
    worker.settle()
    karmada.finish("a")
    karmada.discard("a")
    submit("a")
    worker.settle()
    karmada.remove(paths.BINDINGS, "team", "b-job")
    worker.settle(600, controllers=False)
    del unreleased["metadata"]["uid"]
    karmada.put(paths.BINDINGS, unreleased)
    worker.settle()
    assert chain("b").after == [("a", "succeeded", ""), ("other", "missing", "")]


def test_a_step_that_has_succeeded_already_counts_and_work_with_no_steps_stores_nothing(
    worker, karmada, submit
):
    submit("a", " , ")
    worker.settle()
    karmada.finish("a")
    worker.settle()
    assert not SeenSteps.objects.exists()
    submit("b", "a")
    worker.settle()
    assert shown("b") == RUNS


def test_a_cycle_is_reported_to_all_in_it_until_an_edit_breaks_it(worker, karmada, submit):
    for name, after in (("a", "c"), ("b", "a"), ("tail", "b"), ("self", "self")):
        submit(name, after)
    worker.settle()
    assert shown("a") == WAITS
    submit("c", "b")
    worker.settle()
    assert [shown(name) for name in ("a", "b", "c", "self", "tail")] == [BLOCKED] * 4 + [WAITS]
    assert "a cycle, as a, b and c wait for each other" in message("b")
    assert "a cycle, as self waits for itself" in message("self")
    assert chain("a").after == [("c", "cycle", "team/c-job")]

    run_after(karmada, "a", None)
    worker.settle()
    assert [shown(name) for name in ("a", "b", "c")] == [RUNS, WAITS, WAITS]


@pytest.mark.parametrize("way", ["deleted", "forced"])
def test_a_cycle_ends_when_one_in_it_goes(worker, karmada, submit, way):
    submit("a", "b")
    submit("b", "a")
    worker.settle()
    karmada.discard("a") if way == "deleted" else actions.release_now(
        actor=ADMIN, workload=row("a"), force=True
    )
    worker.settle()
    assert (shown("b"), released()) == (WAITS, ["a"] * (way == "forced"))


def test_a_service_is_no_step_unless_nothing_else_has_the_name(worker, karmada, submit):
    submit("web", kind="Deployment")
    submit("b", "web")
    worker.settle()
    assert "web (which is a service, and never ends)" in message("b")
    submit("web")
    worker.settle()
    karmada.finish("web")
    worker.settle()
    assert shown("b") == RUNS


@pytest.mark.parametrize(
    ("steps", "cause"),
    [("other/job/a", "'other/job/a' is not a name"), (" ".join(map(str, range(101))), "at most 100")],
    ids=["another namespace", "too many"],
)
def test_steps_that_cannot_be_read_let_nothing_go(worker, submit, steps, cause):
    submit("b", steps)
    worker.settle()
    assert shown("b") == BLOCKED
    assert cause in message("b")


def test_work_that_has_started_resumes_and_grows_without_its_steps(worker, karmada, members, submit):
    submit("web", kind="Deployment")
    worker.settle()
    run_after(karmada, "web", "absent")
    karmada.scale("web", 2)
    worker.settle()
    assert shown("web") == ("running", 2)
    requeue("web")
    worker.settle()
    worker.settle(6)
    assert (shown("web"), row("web").attempts) == (("running", 2), 2)


def test_forecasts_follow_the_chain(worker, karmada, submit):
    submit("fetch", runtime="10m")
    submit("prepare", runtime="20m")
    submit("train", "fetch prepare", "1h", replicas=4)
    submit("publish", "train")
    submit("announce", "publish")
    submit("orphan", "fetch absent")
    submit("behind-orphan", "orphan")
    worker.settle()
    forecaster.refresh()

    found = {}
    for key, each in outlook.outlooks(ADMIN, Workload.objects.all()).items():
        minutes = each.eta.likely and round((each.eta.likely - timezone.now()).total_seconds() / 60)
        found[key[5:-4]] = (each.position, each.eta.code, minutes)
    assert found == {
        "train": (None, "stated", 20),
        "publish": (None, "stated", 80),
        "announce": (None, "unknown-step", None),
        "orphan": (None, "dependency", None),
        "behind-orphan": (None, "dependency", None),
    }


def test_a_step_that_will_be_stopped_at_its_time_limit_promises_nothing(worker, karmada, submit):
    submit("a", runtime="2h")
    karmada.edit("a", {"metadata": {"labels": {names.MAX_RUNTIME: "1h"}}})
    submit("b", "a")
    worker.settle()
    forecaster.refresh()
    assert row("a").time_limit_at > datetime.now(UTC)
    assert outlook.outlooks(ADMIN, [row("b")])["team/b-job"].eta.code == "dependency"
