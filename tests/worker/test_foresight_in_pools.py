"""What is foretold of pools from the stored rows is what the worker then does."""

import pytest

from queues.models import Pool, Workload
from queues.services.forecast import forecaster
from queues.services.forecast.outlook import outlooks
from queues.services.queues import declarative, definitions
from queues.services.queues import pools as pool_definitions
from tests.services.support import ADMIN
from tests.worker.stepped_worker import add_queue, row, shown
from tests.worker.test_foresight import ask, job
from tests.worker.test_pools import BOTH, add_pools, cpus, message, only, run
from tests.worker.test_preemption import ELASTIC, edit, settle, victims
from tests.worker.test_stopping import ONE


@pytest.fixture(autouse=True)
def _pools(worker, karmada, members):
    add_pools(karmada)
    settle(worker)


def asked(replicas, namespace="team", **given):
    (entry,) = ask(job(replicas, namespace, **given)).json()["asked"]
    return entry


def released(question):
    return {each["workload"]: each["pool"] for each in ask(question).json()["released"]}


def test_a_new_job_goes_to_the_pool_that_was_named(worker):
    add_queue(capacity={"cpu@h100": 2, "cpu@a100": 3}, pools=BOTH)
    went = []
    for name in "abc":
        entry = asked(2)
        run(worker, name, 2)
        assert (entry["reason"], entry["message"]) == (row(name).reason, message(name))
        went.append((entry["pool"], row(name).pool))

    assert went == [("h100", "h100"), ("a100", "a100"), ("h100", "")], "the last, once the first has ended"


def test_a_new_job_keeps_to_the_pools_that_its_policy_reaches(worker):
    add_queue(capacity={"cpu@h100": 2})
    run(worker, "a", 2, placement=only("h1", "h2"))

    confined, anywhere, elsewhere = asked(1, pools=["h100"]), asked(1), asked(1, pools="a100")
    run(worker, "b", placement=only("h1", "h2"))

    assert confined["message"] == message("b")
    assert "a100 has room, but your policy does not reach it" in confined["message"]
    assert (anywhere["reason"], anywhere["pool"], anywhere["pools"]) == ("QueueFull", "", ["a100", "h100"])
    assert (elsewhere["reason"], elsewhere["pool"]) == ("", "a100")


def test_a_job_that_no_pool_could_take_is_told_so():
    add_queue(pools=["h100"])

    assert (
        asked(1, pools=["a100"])["reason"] == asked(1, requests={"amd.com/gpu": 1})["reason"] == "NoCluster"
    )
    assert "h100?" in ask(job(1, "team", pools=["h10"])).json()["workloads"][0]


@pytest.mark.parametrize(
    ("before", "change", "gone"),
    [
        (BOTH, {"capacity": {"cpu@h100": 2, "cpu@a100": 0}}, {"b": "h100"}),
        (["h100"], {"capacity": {"cpu@h100": 1, "cpu@a100": 1}, "pools": BOTH}, {"b": "a100"}),
        ([], {"capacity": {"cpu@h100": 1}, "pools": BOTH}, {"b": "a100", "c": "a100"}),
    ],
)
def test_a_change_of_a_queues_pools_releases_what_was_foretold(worker, before, change, gone):
    add_queue(capacity={"cpu@h100": 1, "cpu@a100": 0}, pools=before)
    run(worker, "a", placement=only("h1"))
    for name in "bc":
        run(worker, name)

    foretold = released({"queues": [{"name": "team", **change}]})
    edit("team", **change)
    settle(worker)

    assert foretold == {f"team/{name}-job": pool for name, pool in gone.items()}
    assert {name: row(name).pool for name in "bc" if row(name).state == "running"} == gone


def test_positions_follow_the_pool_that_comes_free(worker):
    add_queue(capacity={"cpu@h100": 1, "cpu@a100": 1}, pools=BOTH)
    for name, cluster in (("old", "a1"), ("new", "h1"), ("picky", "h1")):
        run(worker, name, placement=only(cluster))
    run(worker, "easy")

    forecaster.refresh()

    found = outlooks(ADMIN, Workload.objects.all())
    assert [found[row(name).key].position for name in ("easy", "picky")] == [1, 2]


@pytest.fixture
def lent(worker):
    """`team` runs on both pools, and `other` is guaranteed all of the department's H100s."""
    add_queue("dept", namespaces=[], capacity={"cpu@h100": 2})
    add_queue("team", parent="dept")
    add_queue("other", parent="dept", guarantee={"cpu@h100": 2}, pools=["h100"])
    run(worker, "fast", 2, placement=only("h1", placement=ONE))
    run(worker, "slow", 2, placement=only("a1", placement=ONE))


def test_victims_are_named_only_in_the_pool_that_is_lacking(worker, lent):
    answer = ask(job(2)).json()

    assert [answer["asked"][0][field] for field in ("standing", "pool")] == ["entitled", "h100"]
    assert [each["message"] for each in answer["stops"]] == [
        "team/fast-job is stopped (2 cpu in h100) for the new workload."
    ]
    run(worker, "owner", 2, namespace="other")
    assert victims() == ["fast"]


def test_an_elastic_job_in_a_pool_is_foretold_to_shrink_there(worker):
    add_queue("dept", namespaces=[], pools=["h100"], capacity={"cpu": 6, "cpu@h100": 6})
    for name in ("team", "other"):
        add_queue(name, parent="dept", guarantee={"cpu@h100": 3})
    run(worker, "sweep", 4, placement=ONE, labels=ELASTIC, spec={"completions": 40})
    run(worker, "whole", 2, placement=ONE)

    stops = ask(job(3)).json()["stops"]

    assert {each["workload"]: each["sheds"] for each in stops} == {
        "team/sweep-job": 1,
        "team/whole-job": None,
    }
    run(worker, "owner", 3, namespace="other")
    assert (shown("sweep"), shown("whole")) == (("Preempted", 3), ("Preempted", 0))


def test_an_edit_of_a_pool_names_the_work_that_is_then_preempted(worker, karmada):
    add_queue("dept", namespaces=[], capacity={"cpu@h100": 2})
    add_queue("team", parent="dept")
    add_queue("other", parent="dept", guarantee={"cpu@h100": 2})
    pool_definitions.update(actor=ADMIN, name="a100", values={"selector": "gpu=none"})
    run(worker, "slow", 2, placement=only("a1", placement=ONE))
    definitions.update(actor=ADMIN, name="other", values={"held": True})
    run(worker, "owner", 2, namespace="other", placement=only("h1"))
    wider = {"name": "h100", "selector": "gpu"}
    resumed = {"name": "other", "held": False}

    assert ask({"queues": [resumed]}).json()["stops"] == []
    (stop,) = ask({"pools": [wider], "queues": [resumed]}).json()["stops"]

    pool_definitions.update(actor=ADMIN, name="h100", values=wider)
    edit("other", held=False)
    settle(worker)
    assert (stop["workload"], victims()) == ("team/slow-job", ["slow"])


def test_a_file_that_brings_pools_and_a_guarantee_names_its_victims(worker, karmada):
    for name in BOTH:
        pool_definitions.delete(actor=ADMIN, name=name)
    add_queue("dept", 4, namespaces=[])
    for name in ("team", "other"):
        add_queue(name, parent="dept")
    run(worker, "fast", 2, placement=only("h1", placement=ONE))
    run(worker, "slow", 2, placement=only("a1", placement=ONE))
    run(worker, "owner", 2, namespace="other")
    raw = b"""
pools: [{name: h100, selector: gpu=h100}]
queues:
  - {name: dept, capacity: {cpu: 4, cpu@h100: 2}}
  - {name: other, parent: dept, namespaces: [other], pools: [h100], guarantee: {cpu@h100: 2}}
"""
    notes = []

    declarative.apply(actor=ADMIN, raw=raw, dry_run=True, tell=notes.extend)

    assert (notes[1:], Pool.objects.count()) == (
        ["team/fast-job is stopped (2 cpu in h100) for other/owner-job."],
        0,
    )
    declarative.apply(actor=ADMIN, raw=raw)
    settle(worker)
    assert (victims(), shown("owner"), cpus(karmada, "owner")) == (["fast"], ("running", 2), {"h100": 2})
