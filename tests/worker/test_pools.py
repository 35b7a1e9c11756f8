"""Rations by pool, and steering, through the whole worker."""

import pytest

from queues.core import names
from queues.core.admission.scope import Scope
from queues.karmada import installation, paths
from queues.models import Event, FederationStatus, Pool, QueueStatus
from queues.services.edits import editing
from queues.services.queries.quota_view import QuotaView
from queues.services.queues import definitions
from tests import builders
from tests.services.support import ADMIN
from tests.worker.stepped_worker import add_queue, hold_cluster, override, requeue, row, shown
from tests.worker.test_preemption import edit, settle, victims
from tests.worker.test_stopping import DIVIDED, ONE, WITH_CLAIM
from tests.worker.test_stuck_work import UNCHECKED

CLUSTERS = {"h1": "h100", "h2": "h100", "a1": "a100"}
BOTH = ["h100", "a100"]
COPIED = {}


def only(*clusters, placement=DIVIDED):
    return {**placement, "clusterAffinity": {"clusterNames": list(clusters)}}


def add_cluster(karmada, name, gpu, **given):
    karmada.put(paths.CLUSTERS, builders.cluster(name, labels={"gpu": gpu}, **given))


def add_pools(karmada):
    for each in karmada.all(paths.CLUSTERS):
        karmada.remove(paths.CLUSTERS, "", each["metadata"]["name"])
    for name, gpu in CLUSTERS.items():
        add_cluster(karmada, name, gpu)
    with editing():
        Pool.objects.bulk_create(Pool(name=name, selector=f"gpu={name}") for name in BOTH)


@pytest.fixture(autouse=True)
def pools(worker, karmada, members):
    add_pools(karmada)


def run(worker, name, replicas=1, **given):
    worker.karmada.submit(name, replicas, **{"placement": DIVIDED, **given})
    settle(worker)


def cpus(karmada, *workloads):
    """By pool, what the pods of these workloads request, or of all."""
    gpus = {
        each["metadata"]["name"]: each["metadata"]["labels"]["gpu"] for each in karmada.all(paths.CLUSTERS)
    }
    found = {}
    for name in workloads or karmada.names():
        for cluster, count in karmada.placed(name).items():
            if count and cluster in gpus and karmada.pods(name):
                each = karmada.cpus(name) // karmada.pods(name)
                found[gpus[cluster]] = found.get(gpus[cluster], 0) + count * each
    return found


def charged(queue="team"):
    used = QueueStatus.objects.get(name=queue).used
    return {pool: used[f"cpu@{pool}"] // 1000 for pool in BOTH if f"cpu@{pool}" in used}


def message(name):
    return QuotaView(ADMIN, [row(name)]).message(row(name))


def test_work_that_reaches_one_pool_is_bound_by_its_ration(worker, karmada):
    add_queue(capacity={"cpu": 8, "cpu@h100": 2})
    for name in "abcd":
        run(worker, name, placement=only("h1", "h2"))

    assert cpus(karmada) == charged() == {"h100": 2}
    assert message("c") == (
        "needs 1 cpu; h100 is full (team has 0 of 2 cpu free there); "
        "a100 has room, but your policy does not reach it"
    )

    karmada.finish("a")
    settle(worker)
    assert [shown(name)[0] for name in "bcd"] == ["running", "running", "QueueFull"]


@pytest.mark.parametrize("placement", [DIVIDED, ONE, {**ONE, "replicaScheduling": None}])
def test_work_that_may_go_anywhere_fills_the_pools_in_order(worker, karmada, placement):
    add_queue(capacity={"cpu@h100": 2, "cpu@a100": 3}, pools=BOTH)
    for name in "abcdefg":
        karmada.submit(name, placement={key: value for key, value in placement.items() if value})
    settle(worker)

    assert cpus(karmada) == charged() == {"h100": 2, "a100": 3}
    assert [row(name).pool for name in "abcdefg"] == ["h100"] * 2 + ["a100"] * 3 + [""] * 2
    assert "h100 is full (team has 0 of 2 cpu free there); a100 is full" in message("f")

    karmada.finish("d")
    settle(worker)
    assert (cpus(karmada, "f"), shown("g")) == ({"a100": 1}, ("QueueFull", 0))


def test_a_pool_that_is_full_above_the_queue_is_passed_over(worker, karmada):
    definitions.update_federation(actor=ADMIN, values={"capacity": {"cpu@h100": 2}})
    add_queue(pools=BOTH)
    add_queue("other", pools=["h100"])
    run(worker, "theirs", 2, namespace="other")

    run(worker, "ours", 2)

    assert cpus(karmada, "ours") == {"a100": 2}


def test_a_job_too_large_for_the_first_pool_goes_to_the_next(worker, karmada):
    add_cluster(karmada, "a1", "a100", allocatable={"cpu": "4", "pods": "100"})
    add_queue(pools=["a100", "h100"])

    run(worker, "wide", 6)

    assert cpus(karmada) == {"h100": 6}


def test_a_policy_that_reaches_none_of_the_queues_pools_waits_and_says_so(worker, karmada):
    add_queue(pools=["a100"])

    run(worker, "job", placement=only("h1"))

    assert (
        message("job") == "no cluster can take it: its policy reaches only h100, which its queue may not use"
    )


def test_a_leaf_inherits_its_parents_pools(worker, karmada):
    add_queue("dept", namespaces=[], pools=["a100"])
    add_queue(parent="dept")

    run(worker, "job", 4)

    assert cpus(karmada) == {"a100": 4}


@pytest.mark.parametrize("gate_is_up", [True, False])
def test_a_service_stays_in_its_pool_through_edits_growth_and_a_lost_cluster(worker, karmada, gate_is_up):
    add_queue(capacity={"cpu@h100": 6}, pools=BOTH)
    run(worker, "web", 2, kind="Deployment")
    karmada.gate_is_up = gate_is_up
    karmada.edit("web", {"metadata": {"labels": {"edited": "yes"}}})
    settle(worker)
    karmada.scale("web", 6)
    settle(worker)
    add_cluster(karmada, "a2", "a100", allocatable={"cpu": "900", "pods": "900"})
    settle(worker)
    karmada.remove(paths.CLUSTERS, "", "h1")
    settle(worker)
    assert karmada.placed("web") == {"h2": 6}

    karmada.scale("web", 8)
    settle(worker)
    assert (karmada.placed("web"), shown("web")) == ({"h2": 6}, ("NeverFits", 6))
    assert message("web").endswith("a100 has room, but work stays in the pool where it began")


def test_an_edit_between_the_release_and_the_placing_keeps_the_steering(worker, karmada):
    add_queue(pools=["a100"])
    karmada.submit("web", 3, kind="Deployment", placement=DIVIDED)
    worker.settle(controllers=False)

    karmada.edit("web", {"metadata": {"labels": {"edited": "yes"}}})
    karmada.schedule()

    assert karmada.placed("web") == {"a1": 3}


@pytest.mark.parametrize("growth_waits", [False, True])
def test_work_whose_pool_is_gone_queues_for_room_in_another(worker, karmada, growth_waits):
    add_queue(capacity={"cpu@a100": 2, "cpu@h100": 3}, pools=["a100", "h100"])
    run(worker, "web", 2, kind="Deployment")
    run(worker, "job", 2)
    if growth_waits:
        karmada.scale("web", 9)

    karmada.remove(paths.CLUSTERS, "", "a1")
    settle(worker)
    assert (cpus(karmada), shown("web")[0]) == ({"h100": 2}, "QueueFull")

    karmada.finish("job")
    settle(worker)
    assert cpus(karmada, "web") == {"h100": 2}


def test_duplicated_work_needs_room_in_each_pool_that_it_reaches(worker, karmada):
    add_queue(capacity={"cpu@h100": 4, "cpu@a100": 2}, pools=BOTH)
    run(worker, "job", placement=only("a1"))

    run(worker, "copies", 2, placement=COPIED)
    assert (shown("copies"), "a100 is full" in message("copies")) == (("QueueFull", 0), True)

    karmada.finish("job")
    settle(worker)
    assert cpus(karmada) == charged() == {"h100": 4, "a100": 2}


def test_duplicated_work_is_kept_off_other_pools_and_gains_them_through_the_queue(worker, karmada):
    add_queue(capacity={"cpu@a100": 1}, pools=["h100"])
    run(worker, "web", 2, kind="Deployment", placement=COPIED)
    assert karmada.placed("web") == {"h1": 2, "h2": 2}

    edit("team", pools=BOTH)
    settle(worker)
    assert (karmada.placed("web"), shown("web")[0]) == ({"h1": 2, "h2": 2}, "NeverFits")

    edit("team", capacity={"cpu@a100": 2})
    settle(worker)
    assert karmada.placed("web") == {"h1": 2, "h2": 2, "a1": 2}


def test_unsteered_work_needs_its_worst_case_and_is_then_charged_truly(worker, karmada):
    add_queue(capacity={"cpu@h100": 6, "cpu@a100": 5})
    run(worker, "job", 6)
    assert shown("job") == ("NeverFits", 0)

    edit("team", capacity={"cpu@h100": 6, "cpu@a100": 6})
    settle(worker)
    assert cpus(karmada) == charged() and sum(charged().values()) == 6


def test_static_weights_need_only_their_shares(worker, karmada):
    weights = [{"targetCluster": {"clusterNames": [name]}, "weight": n} for name, n in (("h1", 3), ("a1", 1))]
    scheduling = {
        "replicaSchedulingType": "Divided",
        "replicaDivisionPreference": "Weighted",
        "weightPreference": {"staticWeightList": weights},
    }
    add_queue(capacity={"cpu@h100": 5, "cpu@a100": 2}, pools=BOTH)

    run(worker, "job", 8, placement={"replicaScheduling": scheduling})

    assert (shown("job")[0], row("job").wants["cpu@h100"], row("job").wants["cpu@a100"]) == (
        "NeverFits",
        6000,
        2000,
    )


def test_a_pool_without_the_resource_is_no_obstacle_to_unsteered_work(worker, karmada):
    definitions.update_federation(actor=ADMIN, values={"follow_clusters": True})
    add_cluster(karmada, "a1", "a100", allocatable={"cpu": "1", "pods": "100"})
    add_queue()

    run(worker, "job", 2, cpu=4)

    assert cpus(karmada) == {"h100": 8}
    assert FederationStatus.load().offered["cpu@h100"] == 128_000


def test_a_policy_that_moves_work_into_a_full_pool_waits_and_leaves_it_running(worker, karmada):
    add_queue(capacity={"cpu@h100": 2})
    run(worker, "job", 2, placement=only("h1"))
    run(worker, "web", 2, kind="Deployment", placement=only("a1"))

    karmada.edit_binding("web", {"spec": {"placement": only("h2")}})
    settle(worker)
    assert (karmada.placed("web"), shown("web")) == ({"a1": 2}, ("QueueFull", 2))

    karmada.finish("job")
    settle(worker)
    assert (karmada.placed("web"), charged()) == ({"h2": 2}, {"h100": 2})


def test_a_policy_that_moves_work_to_a_pool_that_it_may_not_use_does_not_cost_it_its_pods(worker, karmada):
    add_queue(pools=["a100"])
    run(worker, "web", 2, kind="Deployment")

    karmada.edit_binding(
        "web", {"spec": {"placement": {"clusterAffinity": {"clusterNames": ["h1"], "exclude": None}}}}
    )
    settle(worker)

    assert (karmada.placed("web"), shown("web")) == ({"a1": 2}, ("NoCluster", 2))


def test_a_relabelled_cluster_moves_its_charges_and_stops_nothing(worker, karmada):
    add_queue(capacity={"cpu@h100": 1}, pools=["a100"])
    run(worker, "web", 3, kind="Deployment")

    add_cluster(karmada, "a1", "h100")
    settle(worker)

    assert (karmada.placed("web"), charged()) == ({"a1": 3}, {"h100": 3})
    assert (shown("web"), row("web").flag_list) == (("running", 3), ["OutsidePools"])


def test_an_edited_pool_moves_its_charges(worker, karmada):
    add_queue()
    run(worker, "job", 2, placement=only("h1"))

    with editing():
        Pool.objects.filter(name="a100").update(selector="gpu")
    settle(worker)

    assert (charged(), row("job").flags) == ({"a100": 2}, "")


@pytest.fixture
def lenders():
    """`other` is guaranteed 2 of the 4 H100s, which `team` may borrow."""
    add_queue("dept", namespaces=[], capacity={"cpu@h100": 4, "cpu@a100": 2}, pools=BOTH)
    add_queue("team", parent="dept")
    add_queue("other", parent="dept", guarantee={"cpu@h100": 2})


def test_a_guarantee_in_a_pool_is_taken_back_only_from_that_pool(worker, karmada, lenders):
    for name in ("a", "b", "newest"):
        run(worker, name, 2, spec=WITH_CLAIM, placement=ONE)
    placed = karmada.placed("b")

    run(worker, "owner", 2, namespace="other")
    assert (victims(), cpus(karmada, "owner"), cpus(karmada, "newest")) == (["b"], {"h100": 2}, {"a100": 2})

    karmada.finish("newest")
    settle(worker)
    assert shown("b") == ("Preempted", 0)
    karmada.finish("owner")
    settle(worker)
    assert karmada.placed("b") == placed


def test_free_room_in_a_later_pool_comes_before_preemption(worker, karmada, lenders):
    run(worker, "borrower", 4)

    run(worker, "owner", 2, namespace="other")

    assert (victims(), cpus(karmada, "owner")) == ([], {"a100": 2})


def test_a_guarantee_in_a_pool_counts_towards_a_total_that_others_are_guaranteed(worker, karmada, lenders):
    edit("dept", capacity={"cpu": 6, "cpu@h100": 4, "cpu@a100": 2})
    edit("team", guarantee={"cpu": 1})
    run(worker, "borrower", 4)

    run(worker, "owner", 2, namespace="other", placement=only("h1"))

    assert (victims(), shown("owner")) == (["borrower"], ("running", 2))


def test_elastic_work_starts_shrinks_and_grows_within_its_pool(worker, karmada, lenders):
    run(worker, "wide", 9, labels={names.MIN_REPLICAS: "1"}, placement=ONE)
    assert cpus(karmada) == {"h100": 4}

    run(worker, "owner", 1, namespace="other", placement=only("h1"))
    assert cpus(karmada, "wide") == {"h100": 3}

    karmada.finish("owner")
    settle(worker)
    assert cpus(karmada) == charged() == {"h100": 4}


def test_an_elastic_service_in_two_pools_gives_back_what_it_borrowed_in_one(worker, karmada):
    add_queue("dept", namespaces=[], capacity={"cpu@a100": 6})
    add_queue("team", parent="dept", elastic=True, preemptible="all")
    add_queue("other", parent="dept", guarantee={"cpu@a100": 4})
    run(worker, "web", 6, kind="Deployment", placement=only("h1", "a1"))
    assert cpus(karmada) == {"h100": 3, "a100": 3}

    run(worker, "owner", 4, namespace="other", placement=only("a1"))

    assert (cpus(karmada, "web"), shown("owner")) == ({"h100": 2, "a100": 2}, ("running", 4))


def test_release_now_takes_the_first_pool_with_room(worker, karmada):
    add_queue(capacity={"cpu@h100": 1, "cpu@a100": 2}, pools=BOTH, backfill_seconds=0)
    run(worker, "first")
    run(worker, "second")
    run(worker, "big", 2)
    run(worker, "small")
    assert shown("small")[0] != "running"

    override("small", release_wait=row("small").since, release_wants=row("small").wants)
    settle(worker)

    assert cpus(karmada, "small") == {"a100": 1}


def test_a_held_cluster_is_steered_round_within_the_pool(worker, karmada):
    add_queue(pools=BOTH)
    worker.settle()
    hold_cluster("h1")
    run(worker, "one", 4)
    hold_cluster("h2")
    run(worker, "two", 4)
    assert (karmada.placed("one"), karmada.placed("two")) == ({"h2": 4}, {"a1": 4})

    requeue("one")
    settle(worker)
    assert karmada.placed("one") == {"a1": 4}


def test_work_that_its_pool_cannot_place_tries_the_next(worker, karmada):
    add_queue(pools=["a100", "h100"])
    add_cluster(karmada, "a1", "a100", allocatable={"cpu": "1", "pods": "9"})
    run(worker, "job", 2, placement={"replicaScheduling": UNCHECKED["replicaScheduling"]})
    worker.settle(61)
    assert shown("job") == ("Backoff", 0)

    worker.settle(61)

    assert cpus(karmada) == {"h100": 2}


def test_the_event_of_a_release_names_the_pool(worker):
    add_queue(pools=["a100"])

    run(worker, "job")

    assert "in a100" in Event.objects.get(action="released").text


@pytest.mark.parametrize("scheduling", [DIVIDED, UNCHECKED], ids=["by room", "by weight"])
def test_uninstall_takes_the_steering_out_and_moves_nothing(worker, karmada, monkeypatch, scheduling):
    placement = {"replicaScheduling": scheduling["replicaScheduling"]}
    monkeypatch.setattr(installation, "PAUSE_BETWEEN_LISTS", 0)
    add_queue(pools=["a100"])
    run(worker, "web", 2, kind="Deployment", placement=placement)
    karmada.remove(paths.WEBHOOKS, "", "karmada-queues")

    installation.release_all(karmada, [Scope()], lambda batch: None)
    karmada.schedule()

    binding = karmada.binding("web")
    assert (binding["spec"]["placement"], karmada.placed("web")) == (placement, {"a1": 2})
    assert names.STEERED not in binding["metadata"]["annotations"]


def test_waiting_jobs_keep_no_copies_of_what_they_have_in_common(worker, karmada):
    add_queue(cpu=0, pools=BOTH)
    for name, cpu in (("one", 1), ("twin", 1), ("other", 2)):
        karmada.submit(name, cpu=cpu, placement=DIVIDED)
    worker.settle()

    one, twin, other = (worker.leader._workloads[row(name).key] for name in ("one", "twin", "other"))
    assert one.template is twin.template
    assert one.evaluation.decision is other.evaluation.decision
    assert one.evaluation.decision.patch.steering.avoids == {"a1"}
    assert one.evaluation.traits is other.evaluation.traits


@pytest.mark.parametrize("restarts", [False, True])
def test_running_jobs_keep_one_copy_of_their_amount_and_of_their_steering(worker, karmada, restarts):
    add_queue(cpu=10, pools=BOTH)
    run(worker, "one", cpu=1)
    run(worker, "other", cpu=2)
    if restarts:
        worker.restart()
        worker.settle()

    one, other = (worker.leader._workloads[row(name).key] for name in ("one", "other"))
    account = one.evaluation.account
    assert account.charged == {"cpu": 1000, "pods": 1, "cpu@h100": 1000, "pods@h100": 1}
    assert account.demand is account.charged is account.placed is one.record.granted
    assert one.binding.steering is other.binding.steering
