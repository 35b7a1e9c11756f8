import json

import pytest

from queues.services.usage import prices
from tests import usage
from tests.kubectl.conftest import refusal, run, table
from tests.services.support import ADMIN

JANUARY = "usage --from 2021-01 --to 2021-02"
HOURS = "2021-01-01T10:00", "2021-01-01T12:00"


@pytest.fixture(autouse=True)
def _used(server):
    usage.interval(*HOURS, {usage.GPU: 4}, queue="research", namespace="team", labels={"project": "a"})
    usage.interval(*HOURS, {"cpu": 1}, queue="batch", namespace="other")
    usage.sum_until("2021-01-02T00:00")
    prices.save(actor=ADMIN, values={"resource": usage.GPU, "per_hour": "2.50", "since": "2021-01-01"})


def test_usage_is_the_namespaces_unless_all_are_asked_for():
    assert table(JANUARY) == [["QUEUE", "NVIDIA.COM/GPU-HOURS", "COST"], ["research", "8.0", "20.00"]]
    assert table(f"{JANUARY} -A --group-by namespace,month") == [
        ["NAMESPACE", "MONTH", "CPU-HOURS", "NVIDIA.COM/GPU-HOURS", "COST"],
        ["other", "2021-01", "2.0", "0.0", "-"],
        ["team", "2021-01", "0.0", "8.0", "20.00"],
        ["TOTAL", "-", "2.0", "8.0", "20.00"],
    ]
    assert "leaves out hours of cpu" in run(f"{JANUARY} -A -o wide").stderr
    assert json.loads(run(f"{JANUARY} -A -l project=a -o json").stdout)["total"]["hours"] == {usage.GPU: 8}


def test_an_empty_period_and_a_bad_one():
    said = refusal("usage --from 2020-01 --to 2020-02", status=0)
    assert said == "No usage in the namespace team from 2020-01-01 to 2020-02-01 (UTC).\n"
    assert "from: Give a month" in refusal("usage --from yesterday")
