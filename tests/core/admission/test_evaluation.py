"""Which queue a binding goes to, at what priority, and what is done with it."""

import pytest

from queues.core.admission.context import GateSetup, Namespace, Override
from queues.core.admission.record import AdmissionRecord
from queues.core.objects.template import ABSENT, Template
from queues.core.quota.queues import Federation, Queue
from tests.builders import DUPLICATED, binding, cluster, component
from tests.core.contexts import judged, members, outcome

CPU = {"cpu": "1"}
QUEUES = (
    Queue("exact", namespaces=("team",)),
    Queue("prefix", priority=9, namespaces=("tea*", "ml-*")),
    Queue("longer", namespaces=("ml-prod-*",)),
    Queue("open"),
)
RELEASED = {"karmada-queues/queue": "open"}


def scale_up(replicas=10, **given):
    return binding(
        kind="Deployment", replicas=replicas, requests=CPU, on={"member1": 2, "member2": 2}, **given
    )


@pytest.mark.parametrize(
    ("namespace", "asked", "queue", "result"),
    [
        ("team", "", "exact", "QUEUE"),
        ("teapot", "", "prefix", "QUEUE"),
        ("ml-prod-1", "", "longer", "QUEUE"),
        ("other", "", "default", "QUEUE"),
        ("team", "prefix", "prefix", "QUEUE"),
        ("other", "open", "open", "QUEUE"),
        ("other", "exact", "exact", "NamespaceNotAllowed"),
        ("team", "open", "open", "NamespaceNotAllowed"),
        ("team", "default", "default", "NamespaceNotAllowed"),
        ("team", "missing", "missing", "UnknownQueue"),
    ],
)
def test_new_work_goes_where_it_asks_if_its_namespace_may(namespace, asked, queue, result):
    evaluation = judged(binding(namespace=namespace), *QUEUES, template=Template(queue=asked))

    assert (evaluation.queue, outcome(evaluation)) == (queue, result)


def test_work_that_we_released_stays_in_its_queue_as_it_grows():
    assert judged(scale_up(annotations=RELEASED), *QUEUES, template=Template(queue="prefix")).queue == "open"


def test_a_wake_from_zero_is_routed_afresh():
    waking = binding(kind="Deployment", replicas=2, on={"member1": 0}, annotations=RELEASED)

    assert judged(waking, *QUEUES).queue == "exact"


@pytest.mark.parametrize(("asked", "queue"), [("prefix", "prefix"), ("missing", "exact"), ("open", "exact")])
def test_work_that_ran_before_us_is_charged_by_todays_routing(asked, queue):
    evaluation = judged(binding(suspended=False, on={"member1": 1}), *QUEUES, template=Template(queue=asked))

    assert (evaluation.queue, outcome(evaluation)) == (queue, "NONE")
    assert "Adopted" in evaluation.flags
    assert ("RoutedByNamespace" in evaluation.flags) == (asked != queue)


def test_a_workload_that_is_gone_is_routed_by_namespace_and_one_that_failed_to_read_waits():
    gone = judged(binding(), *QUEUES, template=ABSENT)

    assert (gone.queue, outcome(gone), gone.flags) == ("exact", "QUEUE", ("RoutedByNamespace",))
    assert outcome(judged(binding(), template=Template(error="timed out"))) == "ReadFailed"


def test_a_scale_down_does_not_wait_for_its_workload_to_be_read():
    assert outcome(judged(scale_up(2), template=Template(error="timed out"))) == "RELEASE"


@pytest.mark.parametrize(
    ("override", "label", "karmadas", "priority_class", "expected"),
    [
        (900, 1, 2, "high", 900),
        (None, 0, 2, "high", 0),
        (None, None, 2, "high", 2),
        (None, None, None, "high", 3),
        (None, None, None, "unknown", 0),
        (None, 900, None, "", 50),
        (None, None, 900, "", 50),
    ],
)
def test_priority_is_the_first_that_is_given(override, label, karmadas, priority_class, expected):
    raw = binding(schedulePriority={} if karmadas is None else {"priority": karmadas})

    evaluation = judged(
        raw,
        Queue("default", max_priority=50),
        template=Template(priority=label, priority_class=priority_class),
        priority_classes={"high": 3},
        overrides={raw["spec"]["resource"]["uid"]: Override(priority=override)},
    )

    assert evaluation.priority == expected


LOST = members("member1", gone=["member2"])
LEAVING = members("member1", cluster("member2", terminating=True))


@pytest.mark.parametrize("fleet", [LOST, LEAVING])
def test_failover_is_released_past_holds(fleet):
    evaluation = judged(
        scale_up(), members=fleet, federation=Federation(held=True), template=Template(hold="wait")
    )

    assert (outcome(evaluation), evaluation.decision.exception) == ("RELEASE", "Failover")


@pytest.mark.parametrize(("had", "expected"), [(6, ("RELEASE", 6)), (4, ("QUEUE", None))])
def test_an_eviction_is_a_failover_only_while_replicas_are_missing(had, expected):
    raw = scale_up(gracefulEvictionTasks=[{"fromCluster": "member3", "replicas": 2}])

    evaluation = judged(raw, record=AdmissionRecord(placed_replicas=had))

    assert (outcome(evaluation), evaluation.decision.patch.replicas) == expected


@pytest.mark.parametrize("gone", [None, ()])
def test_a_cluster_is_not_lost_until_a_good_list_says_so(gone):
    assert outcome(judged(scale_up(), members=members("member1", gone=gone))) == "QUEUE"


def test_a_failover_releases_only_what_ran_even_if_the_rest_can_never_fit():
    evaluation = judged(scale_up(), Queue("default", capacity={"cpu": 8000}), members=LOST)

    assert (outcome(evaluation), evaluation.decision.patch.replicas) == ("RELEASE", 4)


def test_a_parked_workload_lets_go_of_a_lost_cluster_and_does_not_fail_over():
    parked = binding(kind="Deployment", replicas=0, on={"member2": 0})
    patch = judged(parked, members=LOST).decision.patch

    assert (patch.clusters, patch.suspended) == ((), None)


@pytest.mark.parametrize(
    "world",
    [
        {"namespace": Namespace(managed=True, passes_scale_ups=True)},
        {"holds_scale_ups": False},
        {"gate": GateSetup(scale_ups=False)},
    ],
)
def test_where_scale_ups_pass_new_work_still_queues(world):
    assert judged(scale_up(), **world).decision.exception == "ScaleUpPassed"
    assert outcome(judged(binding(), **world)) == "QUEUE"


def test_without_a_cluster_list_only_what_depends_on_it_waits():
    assert outcome(judged(binding(placement=DUPLICATED), members=None)) == "ClustersUnknown"
    assert outcome(judged(binding(), members=None, follows_clusters=True)) == "ClustersUnknown"
    assert outcome(judged(binding(), members=None)) == "QUEUE"


@pytest.mark.parametrize(
    ("holding", "reason"),
    [
        ({}, "RELEASE"),
        ({"template": Template(queue="missing")}, "RELEASE"),
        ({"template": Template(hold="")}, "WorkloadHeld"),
        ({"template": Template(gates=("audit",))}, "Gated"),
        ({"federation": Federation(held=True)}, "FederationHeld"),
    ],
)
def test_what_costs_nothing_waits_only_if_it_is_new_and_held(holding, reason):
    assert outcome(judged(binding(kind="ConfigMap", replicas=0), **holding)) == reason
    assert outcome(judged(binding(kind="ConfigMap", replicas=0, on={"member1": 0}), **holding)) == "RELEASE"


def test_growth_past_the_grant_is_flagged():
    raw = binding(
        requests={"cpu": "3"},
        suspended=False,
        on={"member1": 1},
        annotations={"karmada-queues/queue": "default"},
    )

    assert judged(raw, record=AdmissionRecord(granted={"cpu": 3000, "pods": 1})).flags == ()
    assert judged(raw, record=AdmissionRecord(granted={"cpu": 1000, "pods": 1})).flags == ("Outgrew",)


@pytest.mark.parametrize(
    ("wait", "wants", "result"), [(5.0, 6000, "RELEASE"), (4.0, 6000, "QUEUE"), (5.0, 5000, "QUEUE")]
)
def test_a_forced_release_holds_for_one_wait_and_for_no_more_than_was_wanted(wait, wants, result):
    raw = scale_up()
    forced = {
        raw["spec"]["resource"]["uid"]: Override(
            release_wait=wait, release_wants={"cpu": wants, "pods": 6}, force=True
        )
    }

    assert outcome(judged(raw, record=AdmissionRecord(waiting_since=5.0), overrides=forced)) == result


@pytest.mark.parametrize("kind", ["DaemonSet", "CronJob", "PyTorchJob"])
def test_a_kind_that_runs_pods_and_reports_no_size_is_unmetered_and_never_zero(kind):
    evaluation = judged(binding(kind=kind, replicas=0, suspended=False, on={"member1": 0}))

    assert (evaluation.state, outcome(evaluation), evaluation.flags) == ("running", "NONE", ("Unmetered",))


def test_observing_only_nothing_is_released_or_parked():
    zero = binding(kind="Deployment", replicas=0, suspended=False, on={})

    assert outcome(judged(scale_up(2), observe_only=True)) == "ObserveOnly"
    assert (outcome(judged(zero)), outcome(judged(zero, observe_only=True))) == ("PARK", "NONE")


def test_another_namespace_is_not_listed_and_is_touched_only_while_it_drains():
    other, draining = (
        judged(binding(), namespace=Namespace()),
        judged(binding(), namespace=Namespace(draining=True)),
    )

    assert (other.state, outcome(other)) == (None, "NONE")
    assert (draining.state, outcome(draining)) == (None, "RELEASE")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"requests": {"cpu": "lots"}}, "the request for cpu: 'lots' is not a quantity"),
        ({"requests": {"cpu": "-1"}}, "negative"),
        ({"requests": {"cpu": "1e9999999999"}}, "out of range"),
        ({"replicas": -1}, "replicas is -1, not a count"),
        ({"replicas": "3"}, "replicas is '3', not a count"),
        ({"placement": "everywhere"}, "wrong shape"),
        ({"resource": {}}, "spec.resource does not name"),
    ],
)
def test_a_binding_that_cannot_be_read_waits_and_says_why(spec, cause):
    evaluation = judged(binding(**spec))

    assert (evaluation.state, outcome(evaluation)) == ("pending", "Unreadable")
    assert cause in evaluation.decision.pending_reason.detail


JUNK = [None, True, -1, 2**63 - 1, 1.5, 1e300, "", "x", [], [[]], ["x"], [{}], {}, {"name": {}}, {"cpu": []}]


def places_in(node):
    for key in list(node if isinstance(node, dict) else range(len(node))):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places_in(node[key])


@pytest.mark.parametrize("junk", JUNK, ids=repr)
def test_no_value_anywhere_in_a_spec_or_status_stops_the_judge(junk):
    selector = {
        "matchLabels": {"a": "b"},
        "matchExpressions": [{"key": "a", "operator": "In", "values": ["b"]}],
    }
    raw = binding(
        placement={
            "clusterAffinities": [{"clusterNames": ["member1"], "labelSelector": selector}],
            "spreadConstraints": [{"spreadByField": "cluster", "maxGroups": 2}],
            "clusterTolerations": [{"key": "spot"}],
        },
        components=[component(1, cpu="1")],
        schedulePriority={"priority": 1},
        on={"member1": 1},
        statuses={"member1": {"conditions": [{"type": "Complete", "status": "False"}]}},
    )
    parts = {"spec": raw["spec"], "status": raw["status"]}
    for parent, key in list(places_in(parts)):
        sound, parent[key] = parent[key], junk
        evaluation = judged(raw | parts)
        parent[key] = sound

        assert all(amount > 0 for part in evaluation.account for amount in part.values())
