import csv

import pytest

from queues.core.usage.records import HOUR
from tests import usage
from tests.api.support import refusal
from tests.usage import GPU

JANUARY = {"from": "2021-01", "to": "2021-02"}
HOURS = "2021-01-01T10:00", "2021-01-01T12:00"


@pytest.fixture(autouse=True)
def _used():
    usage.interval(*HOURS, {GPU: 4}, pool="h100", labels={"project": "0042"}, ending="succeeded")
    usage.interval(*HOURS, {"cpu": 1}, queue="batch", namespace="other", labels={"project": "=1+1"})
    usage.event(HOURS[0], "released", 30, pool="h100", labels={"project": "0042"})
    usage.sum_until("2021-01-02T00:00")


def test_rows_have_their_keys_hours_cost_and_jobs(api):
    price = {"resource": GPU, "pool": "h100", "per_hour": 2.675, "since": "2021-01-01"}
    added = api.post("prices/", price)
    assert added.status_code == 201 and "no pool named h100" in added["Warning"]
    shown = api.read("usage/", **JANUARY, group_by="queue, Pool,month,label:project", tz="Asia/Kolkata")
    batch, research = shown["results"]
    assert research == {
        "queue": "research", "pool": "h100", "month": "2021-01", "label:project": "0042", "parents": [],
        "subtotal": False, "hours": {GPU: 8}, "borrowed_hours": {}, "guaranteed_hours": {}, "never_ready_hours": {},
        "estimated_hours": {}, "unpriced_hours": {}, "cost": "21.40", "median_wait_seconds": 30,
        "p95_wait_seconds": 30, "jobs": {"released": 1, "succeeded": 0, "failed": 0, "deleted": 0, "preempted": 0},
    }  # fmt: skip
    assert (batch["pool"], batch["cost"], batch["unpriced_hours"]) == (None, None, {"cpu": 2})
    assert (shown["from"], shown["total"]["hours"]) == ("2021-01-01T00:00:00+05:30", {"cpu": 2, GPU: 8})

    path = f"prices/{added.json()['id']}/"
    assert api.put(path, api.read(path) | {"per_hour": "1"}).json()["per_hour"] == "1.00"
    assert api.read("usage/", **JANUARY)["total"]["cost"] == "8.00"


def test_the_period_is_this_month_unless_it_is_given(api):
    shown = api.read("usage/")
    assert shown["from"].endswith("-01T00:00:00+00:00") and shown["results"] == []
    assert usage.at(shown["from"][:19]) <= usage.now() < usage.at(shown["to"][:19])
    assert api.read("usage/", to="2021-02-01")["from"].startswith("2021-01-01")
    # Unescaped, as people type it.
    assert api.get("usage/?from=2021-01-01T16:30:00+05:30").json()["total"]["hours"][GPU] == 4


@pytest.mark.parametrize(
    ("given", "field", "cause"),
    [
        ({"from": "01/31/2021"}, "from", "2030-01-31"),
        ({"to": "9999-01-01"}, "to", "2999"),
        ({"from": "2021-01-01", "to": "2021-01-01"}, "to", "not included"),
        ({"tz": "CEST"}, "tz", "no time zone"),
        ({"group_by": "team"}, "group_by", "Choose from queue"),
        ({"group_by": "label:team"}, "group_by", "KQ_USAGE_LABELS"),
        ({"from": "1970-01", "group_by": "day"}, "group_by", "at most 1500 days"),
        ({"labels": "project"}, "labels", "KEY=VALUE"),
        ({"groupby": "day"}, "groupby", "Did you mean group_by"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(api, given, field, cause):
    assert cause in refusal(api.get("usage/", given), field)


def test_csv_has_numbers_as_numbers_and_text_as_text(api):
    usage.price(GPU, "2.5", "2021-01-01")
    text = api.get("usage/", JANUARY | {"group_by": "label:project", "format": "csv"}).content.decode(
        "utf-8-sig"
    )
    rows = list(csv.DictReader(text.splitlines(), quoting=csv.QUOTE_NONNUMERIC))
    cells = [
        (row["label:project"], row["cost"], row[f"hours:{GPU}"], row["unpriced_hours:cpu"]) for row in rows
    ]
    assert cells == [("'0042", 20, 8, 0), ("'=1+1", "", 0, 2)]


def test_a_limited_user_sees_only_their_own_queues(api, limited):
    for group_by in ("queue", "workload", "month"):
        assert limited.read("usage/", **JANUARY, group_by=group_by)["total"]["hours"] == {GPU: 8}
    assert limited.read("usage/", **JANUARY, queue="batch", group_by="workload")["results"] == []
    assert limited.column("usage/intervals/", "queue", **JANUARY) == ["research"]
    assert 'queue="batch"' not in limited.get("/metrics").text
    sample = 'karmada_queues_usage_hours_total{pool="",queue="batch",resource="cpu"} 2.0'
    assert sample in api.get("/metrics").text


def test_intervals_are_listed(api):
    usage.interval(usage.at(HOURS[1]) + HOUR, None, workload="team/other-job")
    (row,) = api.read("usage/intervals/", **JANUARY, queue="research", workload="team/job-job")["results"]
    assert (row["amount"], row["end"], row["ending"]) == ({GPU: "4"}, "2021-01-01T12:00:00Z", "succeeded")
