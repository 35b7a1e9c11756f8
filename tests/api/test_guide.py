"""docs/api.md keeps up with the API."""

import re
from pathlib import Path

import pytest

from queues.api.endpoints.clusters import AffectedSerializer, ClusterUseSerializer, DrainSerializer
from queues.api.endpoints.federation import FederationSerializer
from queues.api.endpoints.pools import PoolSerializer
from queues.api.endpoints.queues import QueueSerializer
from queues.api.endpoints.workloads import WorkloadSerializer
from queues.api.framework.filters import EventFilter, WorkloadFilter

GUIDE = (Path(__file__).parents[2] / "docs" / "api.md").read_text()


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("Queues", QueueSerializer().fields),
        ("Workloads", [*WorkloadSerializer().fields, *WorkloadFilter.base_filters]),
        ("The federation", FederationSerializer().fields),
        (
            "Clusters",
            [*ClusterUseSerializer().fields, *DrainSerializer().fields, *AffectedSerializer().fields],
        ),
        ("Pools", PoolSerializer().fields),
        ("Other lists", EventFilter.base_filters),
    ],
)
def test_every_field_and_filter_is_described(heading, names):
    section = GUIDE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    assert set(names) <= set(re.findall(r"`(\w+)[`=]", section))


def test_the_examples_work(api):
    calls = re.findall(r"^api '?([^' ]+)'?(?: -X (\w+))?(?: -d '(.*)')?$", GUIDE, re.MULTILINE)
    calls.append(("what-if/", "", re.search(r"```json\n(.*?)```", GUIDE, re.DOTALL)[1]))
    replies = [
        api.generic(method or ("POST" if body else "GET"), path, body, "application/json")
        for path, method, body in calls
    ]
    assert [reply.status_code for reply in replies] == [201, 200, 200, 200, 200]
