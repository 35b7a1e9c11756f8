"""A Job is charged what its pods request, and holds no room that they do not use."""

import pytest

from tests.pods.federation import create
from tests.pods.manifests import container, job

SIDECAR = container(1, "sidecar", restartPolicy="Always")
INIT = container(2, "init", command=["true"])


def only_two_of_three_run(tenant, pod, cpu):
    tenant.capacity(2 * cpu)
    for name in ("first", "second"):
        tenant.runs(tenant.submit(job(name, pod=pod)), 1)

    tenant.waits(third := tenant.submit(job("third", pod=pod)), reason="QueueFull")
    tenant.is_charged("first", {"cpu": str(cpu)})

    tenant.finish("first")
    tenant.runs(third, 1)


@pytest.mark.parametrize(
    ("pod", "cpu"),
    [
        pytest.param({"initContainers": [SIDECAR]}, 2, id="sidecar"),
        pytest.param({"initContainers": [INIT]}, 2, id="init"),
        pytest.param({"initContainers": [SIDECAR, INIT]}, 3, id="init-after-sidecar"),
        pytest.param(
            {"containers": [container(0)], "resources": {"requests": {"cpu": "2"}}}, 2, id="pod-level"
        ),
        pytest.param({"containers": [container(resources={"limits": {"cpu": "2"}})]}, 2, id="limits-only"),
    ],
)
def test_a_pod_is_sized_as_kubernetes_sizes_it(tenant, pod, cpu):
    only_two_of_three_run(tenant, pod, cpu)


def test_a_pods_overhead_is_charged(tenant):
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": tenant.name}}
    member, overhead = tenant.members[tenant.first], {"cpu": "1"}
    path = create(member, runtime | {"handler": "runc", "overhead": {"podFixed": overhead}})
    tenant.undo.callback(member.delete, path)

    only_two_of_three_run(tenant, {"runtimeClassName": tenant.name, "overhead": overhead}, 2)


def test_parallelism_above_completions_is_not_charged(tenant):
    tenant.capacity(4)

    tenant.runs(wide := tenant.submit(job("wide", 8, completions=2)), 2)

    tenant.is_charged(wide, {"cpu": "2"})


def test_a_job_with_no_completions_ends_and_frees_its_room(tenant):
    tenant.capacity(2)
    tenant.runs(pool := tenant.submit(job("pool", 2, completions=None)), 2)
    tenant.waits(behind := tenant.submit(job("behind", 2)))

    tenant.finish(pool)

    tenant.runs(behind, 2)
    tenant.shows(pool, state="finished", charged={})


def test_a_job_on_its_last_pod_holds_the_room_of_one(tenant):
    tenant.capacity(4)
    tenant.runs(long := tenant.submit(job("long", 4, completions=5)), 4)
    tenant.waits(behind := tenant.submit(job("behind", 3)))

    with tenant.at_most(4):
        tenant.finish(long)

        tenant.runs(long, 1)
        tenant.runs(behind, 3)
    tenant.is_charged(long, {"cpu": "1"})


@pytest.mark.parametrize("born_suspended", [True, False], ids=["from-birth", "while-running"])
def test_a_job_that_its_owner_suspends_holds_no_room_and_resumes_through_the_queue(tenant, born_suspended):
    tenant.capacity(2)
    paused = tenant.submit(job("paused", 2, suspend=born_suspended))
    if not born_suspended:
        tenant.runs(paused, 2)
        tenant.edit(paused, suspend=True)
        tenant.runs(paused, 0)

    tenant.runs(behind := tenant.submit(job("behind", 2)), 2)
    tenant.shows(paused, reason="OwnerSuspended", charged={}, position=None)

    with tenant.at_most(2):
        tenant.edit(paused, suspend=False)
        tenant.waits(paused, reason="QueueFull")

        tenant.finish(behind)
        tenant.runs(paused, 2)
