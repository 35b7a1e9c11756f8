"""Every binding recorded from a real Karmada. The expected figures are worked out by hand from its spec."""

import pytest

from queues.core.objects.clusters import read_cluster
from tests.core.contexts import figures, judged, members, outcome
from tests.recordings import names_in, needs_recordings, recorded

pytestmark = needs_recordings


def web(replicas):
    """Replicas of 500m and 256Mi."""
    cpu, memory = {1: ("500m", "256Mi"), 3: ("1500m", "768Mi"), 4: ("2", "1Gi"), 6: ("3", "1536Mi")}[replicas]
    return {"cpu": cpu, "memory": memory, "pods": str(replicas)}


TRAINING = {"cpu": "2", "nvidia.com/gpu": "2", "pods": "2"}

# With member1, member2 and member3 in the federation: state, what is done, charged, wants.
EXPECTED = {
    "cluster-removed-while-held": (
        "pending",
        "QUEUE",
        {"cpu": "1500m", "pods": "3"},
        {"cpu": "3", "pods": "6"},
    ),
    "components-new": ("pending", "QUEUE", {}, {"cpu": "7", "memory": "13Gi", "pods": "4"}),
    "configmap-attached": (None, "NONE", {}, {}),
    "configmap": (None, "NONE", {}, {}),
    "daemonset": ("pending", "RELEASE", {}, {}),
    "dispatching-suspended-by-policy": ("pending", "QUEUE", {}, web(1)),
    "duplicated-empty-placement": ("pending", "QUEUE", {}, web(6)),
    "duplicated-running": ("running", "NONE", web(6), {}),
    # Five replicas on each of three clusters, less the four that run.
    "duplicated-scale-up-held": (
        "pending",
        "QUEUE",
        web(4),
        {"cpu": "5500m", "memory": "2816Mi", "pods": "11"},
    ),
    "job-complete-on-one-of-two": ("running", "NONE", {"cpu": "1", "pods": "1"}, {}),
    "job-complete": ("finished", "NONE", {}, {}),
    "job-running": ("running", "NONE", {"cpu": "2", "pods": "2"}, {}),
    # The members have no GPUs.
    "job-with-priority": ("pending", "NoCluster", {}, TRAINING),
    "new-suspended": ("pending", "QUEUE", {}, web(4)),
    "policy-deleted-while-held": ("pending", "NoPolicy", {}, web(1)),
    "released-unschedulable": ("released", "Unschedulable", TRAINING, {}),
    "request-raised-while-held": (
        "pending",
        "QUEUE",
        {"cpu": "8", "memory": "1Gi", "pods": "4"},
        {"cpu": "12", "memory": "1536Mi", "pods": "6"},
    ),
    "running-without-requests": ("running", "NONE", {"pods": "2"}, {}),
    "running": ("running", "NONE", web(4), {}),
    "scale-down-while-held": ("pending", "RELEASE", web(4), {}),
    "scale-up-held": ("pending", "QUEUE", web(4), web(6)),
    "wake-held": ("pending", "QUEUE", {}, web(3)),
    "zero-born-with-requests": ("zero", "PARK", {}, {}),
    "zero-born-without-requests": ("zero", "PARK", {}, {}),
    "zero-kept-by-gate": ("zero", "NONE", {}, {}),
    "zero-kept-by-scheduler-flag": ("zero", "PARK", {}, {}),
    "zero-parked-after-join": ("zero", "NONE", {}, {}),
    "zero-removed-from-members": ("zero", "PARK", {}, {}),
    "zero-spread-to-joined-cluster": ("zero", "PARK", {}, {}),
}


def test_every_recording_has_an_expectation():
    assert names_in("bindings") == EXPECTED.keys()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_recorded_binding_is_read_rightly(name):
    evaluation = judged(recorded(f"bindings/{name}"))

    assert (evaluation.state, outcome(evaluation), *figures(evaluation)) == EXPECTED[name]


def test_the_binding_whose_cluster_was_removed_fails_over_once_a_list_shows_it_gone():
    remaining = members("member1", "member2", gone=["member3"])

    evaluation = judged(recorded("bindings/cluster-removed-while-held"), members=remaining)

    assert (outcome(evaluation), evaluation.decision.exception) == ("RELEASE", "Failover")


def test_karmadas_own_priority_is_the_jobs():
    assert judged(recorded("bindings/job-with-priority")).priority == 1000


def test_the_daemonset_is_flagged_as_unmetered():
    assert judged(recorded("bindings/daemonset")).flags == ("Unmetered",)


def test_the_recorded_cluster_is_ready_and_has_room():
    cluster = read_cluster(recorded("cluster"))

    assert (cluster.name, cluster.ready, cluster.terminating) == ("member1", True, False)
    assert cluster.allocatable == {"cpu": 64_000, "memory": 256 * 2**30, "nvidia.com/gpu": 8, "pods": 1000}
