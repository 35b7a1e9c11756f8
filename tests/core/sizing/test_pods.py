import pytest

from tests.core.sizing.shapes import GPU, container, each, unreadable, workload

SIDECAR = {**container(1), "restartPolicy": "Always"}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"containers": [container(1), container("500m", memory="1Gi")]}, {"cpu": "1500m", "memory": "1Gi"}),
        ({"initContainers": [SIDECAR]}, {"cpu": "2"}),
        ({"initContainers": [container(2)]}, {"cpu": "2"}),
        ({"initContainers": [SIDECAR, container(2)]}, {"cpu": "3"}),
        ({"initContainers": [container(2), SIDECAR]}, {"cpu": "2"}),
        ({"initContainers": [container(memory="1Gi")]}, {"cpu": "1", "memory": "1Gi"}),
        ({"containers": [container()], "resources": {"requests": {"cpu": 2}}}, {"cpu": "2"}),
        ({"containers": [container()], "resources": {"limits": {"cpu": 2}}}, {"cpu": "2"}),
        ({"resources": {"limits": {"cpu": 4}}}, {"cpu": "1"}),
        (
            {"containers": [container(1, gpu=1)], "resources": {"requests": {"cpu": 3}}},
            {"cpu": "3", GPU: "1"},
        ),
        ({"resources": {"requests": {"cpu": 2}}, "overhead": {"cpu": "250m"}}, {"cpu": "2250m"}),
        ({"containers": [container(1, limits={"cpu": 4, GPU: 2})]}, {"cpu": "1", GPU: "2"}),
        ({"containers": [container(0, limits={"cpu": 4})]}, {}),
    ],
)
def test_a_pod_requests_what_kubernetes_says(spec, expected):
    assert each(workload("Pod", **{"containers": [container(1)], **spec})) == {"pods": expected}


@pytest.mark.parametrize(
    ("containers", "field"),
    [
        ([], "spec.containers"),
        ("main", "spec.containers"),
        ([container(1), container("lots")], "spec.containers[1].resources.requests.cpu"),
        ([container(-1)], "spec.containers[0].resources.requests.cpu"),
        ([container("1e30")], "spec.containers[0].resources.requests.cpu"),
        ([{"resources": []}], "spec.containers[0].resources"),
    ],
)
def test_what_cannot_be_read_is_named(containers, field):
    assert unreadable(workload("Pod", containers=containers)) == field
