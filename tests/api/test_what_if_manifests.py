"""With the real worker's stored state, and a Karmada in memory. tests/e2e/test_kubectl.py submits them for real."""

from datetime import datetime, timedelta

import pytest

from queues.karmada import paths
from queues.models import Event, Workload
from queues.sandbox import manifests, policies
from queues.services.queues import definitions
from tests import builders, rows
from tests.api.support import detail, refusal
from tests.services.support import ADMIN
from tests.worker.conftest import karmada, worker  # noqa: F401
from tests.worker.stepped_worker import add_queue, hold_cluster
from tests.worker.test_pools import add_pools

PATH = "what-if/manifests/"
CPU = {"cpu": "1"}


@pytest.fixture(autouse=True)
def federation(worker, karmada):  # noqa: F811
    add_queue(cpu="8")
    karmada.put(paths.CLUSTER_POLICIES, policies.BUILT_IN)
    karmada.put(paths.PRIORITY_CLASSES, {"metadata": {"name": "urgent"}, "value": 50})
    karmada.submit("busy", 6, labels={"karmada-queues/expected-runtime": "1h"})
    worker.settle()


def ask(api, *objects, namespace="team"):
    reply = api.post(PATH, {"namespace": namespace, "objects": objects})
    assert reply.status_code == 200, reply.content
    return reply.json()


def one(api, *objects):
    [entry] = ask(api, *objects)["workloads"]
    return entry


def policy(name="own", placement=builders.DUPLICATED, annotations=None, **selector):
    selectors = [{"apiVersion": "batch/v1", "kind": "Job", **selector}]
    return {
        "apiVersion": paths.POLICY_API,
        "kind": "PropagationPolicy",
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"resourceSelectors": selectors, "placement": placement},
    }


def test_a_job_is_sized_routed_and_forecast_and_nothing_is_written(api, karmada):  # noqa: F811
    job = manifests.job("", 2, CPU)
    job["metadata"] = {"generateName": "train-"}
    sidecar = {"name": "proxy", "restartPolicy": "Always", "resources": {"limits": {"cpu": 0.5}}}
    job["spec"]["template"]["spec"] |= {"initContainers": [sidecar], "priorityClassName": "urgent"}
    before = karmada.version, Workload.objects.count(), Event.objects.count()

    entry = one(api, manifests.config_map("settings", {}), job)

    assert (entry["name"], entry["queue"], entry["priority"], entry["policy"]) == (
        "train-",
        "team",
        50,
        "-/sandbox",
    )
    assert (entry["demand"], entry["parts"][0]["requests"]) == ({"cpu": "3", "pods": "2"}, {"cpu": "1500m"})
    assert (entry["reason"], entry["queue_position"], entry["eta"]["code"]) == ("QueueFull", 1, "stated")
    assert (karmada.version, Workload.objects.count(), Event.objects.count()) == before


def test_a_policy_that_comes_with_it_decides_its_copies(api):
    job = manifests.job("train", 1, CPU, labels={"wide": "yes"})
    entry = one(
        api, policy("by-kind", builders.DIVIDED), policy(labelSelector={"matchLabels": {"wide": "yes"}}), job
    )
    assert (entry["policy"], entry["copies"], entry["demand"]["cpu"], entry["reason"]) == (
        "team/own",
        2,
        "2",
        "",
    )
    hold_cluster("member2")
    assert one(api, policy(), job)["demand"]["cpu"] == "1"


def test_a_kind_that_karmada_cannot_divide_is_counted_for_each_cluster(api):
    entry = one(api, manifests.pytorch_job("train", 1, CPU))
    assert (entry["demand"], entry["copies"]) == ({"cpu": "4", "pods": "4"}, 2)
    assert "Karmada cannot divide this kind" in entry["notes"][0]


def test_elastic_work_says_how_much_would_start(api):
    entry = one(api, manifests.deployment("web", 5, CPU, labels={"karmada-queues/min-replicas": "2"}))
    assert entry["notes"] == ["It would start now with 2 of its 5 pods, and wait for the rest."]


@pytest.mark.parametrize(
    ("objects", "reason", "words", "blocked"),
    [
        ([manifests.job("a", 9, CPU)], "NeverFits", "has a capacity of 8", True),
        ([manifests.job("a", 1, CPU, labels={"karmada-queues/queue": "x"})], "UnknownQueue", '"x"', True),
        ([manifests.job("a", 1, {"memory": "8GB"})], "Unreadable", "requests.memory", True),
        ([manifests.job("a", 1, {"memory": "1Ti"})], "NoCluster", "fit 0 of its 1", True),
        (
            [manifests.job("a", 1, CPU) | {"apiVersion": "batch/v2"}],
            "NoPolicy",
            "would make no binding",
            True,
        ),
        ([manifests.job("a", 1, CPU, suspend=True)], "OwnerSuspended", "its owner", False),
        ([manifests.job("a", 1, CPU, annotations={"karmada-queues/gates": "data"})], "Gated", "data", False),
        (
            [manifests.job("a", 1, CPU), policy(annotations={"karmada-queues/hold": "audit"})],
            *("PolicyHeld", "audit", False),
        ),
        ([manifests.deployment("a", 0, CPU)], "", "", False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_why_it_would_wait(api, objects, reason, words, blocked):
    entry = one(api, *objects)
    assert (entry["reason"], entry["blocked"], bool(entry["advice"])) == (reason, blocked, bool(reason))
    assert words in entry["message"]


def test_a_held_queue_holds_it(api):
    definitions.update(actor=ADMIN, name="team", values={"held": True})
    assert one(api, manifests.job("a", 1, CPU))["reason"] == "QueueHeld"


def test_warnings_name_what_makes_the_answer_doubtful(api):
    widget = manifests.job("w", 1, CPU) | {"apiVersion": "example.io/v1", "kind": "Widget"}
    exists, unsized = ask(api, manifests.job("busy", 1, CPU), widget)["warnings"]
    assert "Job busy exists already" in exists and "Widget w is left out" in unsized
    [unmanaged] = ask(api, manifests.job("a", 1, CPU), namespace="elsewhere")["warnings"]
    assert "No managed namespace is named elsewhere" in unmanaged


def test_a_limited_user_asks_only_about_their_own_namespaces(limited):
    rows.queue("research", namespaces=["ml"])
    job = manifests.job("a", 1, CPU)
    [entry] = ask(limited, job, namespace="ml")["workloads"]
    assert (entry["queue"], entry["position"]) == ("research", None)
    assert "team is not one" in detail(limited.post(PATH, {"namespace": "team", "objects": [job]}), 403)


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ([], "at least 1"),
        ([{}], "metadata: it is missing"),
        ([manifests.config_map("a", {})], "The kinds given are ConfigMap"),
        ([manifests.job("a", 1, CPU, labels={"karmada-queues/priority": 5})], "Put it in quotes"),
        (
            [manifests.job("a", 1, CPU) | {"metadata": {"name": "a", "namespace": "../x"}}],
            "no namespace could",
        ),
        ([manifests.job("a", 1, CPU), policy(placement={"clusterAffinity": 5})], "placement cannot be read"),
        ([manifests.job("a", 1, CPU), policy(labelSelector=[1])], "placement cannot be read"),
        ([manifests.job("a", 1, CPU)] * 101, "at most 100 workloads"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_objects_are_refused(api, objects, cause):
    assert cause in refusal(api.post(PATH, {"objects": objects}), "objects")


def paths_in(value, path=()):
    inside = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, each in inside:
        yield (*path, key)
        yield from paths_in(each, (*path, key))


def replaced(value, path, new):
    if not path:
        return new
    changed = value.copy()
    changed[path[0]] = replaced(value[path[0]], path[1:], new)
    return changed


def test_no_field_of_the_wrong_shape_is_a_fault_of_the_server(api):
    objects = [manifests.job("a", 1, CPU, labels={"a": "b"}), policy(placement=builders.DIVIDED)]
    for path in paths_in(objects):
        for wrong in (None, "\ud800\x00", [10**30]):
            reply = api.post(PATH, {"namespace": "team", "objects": replaced(objects, path, wrong)})
            assert reply.status_code in (200, 400), (path, wrong)


def test_it_is_steered_into_the_first_of_its_queues_pools_that_has_room(api, worker, karmada):  # noqa: F811
    karmada.discard("busy")
    add_pools(karmada)
    values = {"pools": ["h100", "a100"], "capacity": {"cpu@h100": "2", "cpu@a100": "4"}}
    definitions.update(actor=ADMIN, name="team", values=values)
    worker.settle()
    entries = ask(api, *(manifests.job("a", pods, CPU) for pods in (4, 2, 1, 5)))["workloads"]
    assert [each["reason"] for each in entries] == ["", "", "QueueFull", "NeverFits"]
    assert entries[0]["demand"] == {"cpu": "4", "pods": "4"}
    assert "h100 is full" in entries[2]["message"] and "a100 is full" in entries[2]["message"]


def step(name, after):
    annotations = {"karmada-queues/after": after, "karmada-queues/expected-runtime": "1h"}
    return manifests.job(name, 1, CPU, annotations=annotations)


def test_steps_are_followed_through_the_manifests_and_the_work_that_exists(api):
    rows.workload("done", state="finished", outcome="succeeded")
    steps = (
        step("last", "next"),
        step("next", "job/busy"),
        step("free", "done"),
        step("a", "b"),
        step("b", "a"),
    )
    last, following, free, cycle, _ = ask(api, *steps)["workloads"]
    assert (last["reason"], last["message"]) == ("AwaitingDependency", "waits for next to succeed")
    starts = [datetime.fromisoformat(each["eta"]["likely"]) for each in (following, last)]
    assert starts[1] - starts[0] == timedelta(hours=1)
    assert (free["reason"], cycle["reason"], cycle["blocked"]) == ("", "DependencyFailed", True)
