"""Reports give the same figures from intervals, from the daily sums, and once the intervals are pruned."""

import random
from collections import Counter
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from django.core.exceptions import ValidationError

from queues.core.usage.records import DAY, HOUR, QUARTER
from queues.models import FederationStatus
from queues.models.usage import UsageEvent, UsageGap, UsageInterval, UsageProgress
from queues.services.access import COMMAND_LINE, Actor
from queues.services.usage import counters, summing
from tests import usage
from tests.usage import GPU, at, column, event, interval, price, report, terms

pytestmark = pytest.mark.django_db


@pytest.fixture(params=["recorded", "summed", "pruned"])
def keep(request):
    """Call it to take what was recorded before a moment as far as this stage."""

    def until(moment):
        if request.param != "recorded":
            usage.sum_until(moment)
        if request.param == "pruned":
            summing.prune(usage.now())
            assert not UsageInterval.objects.filter(end__lte=at(moment)).exclude(readiness="not-yet").exists()

    return until


@pytest.mark.parametrize(
    ("zone", "first", "last", "lengths"),
    [
        ("Europe/Berlin", "2021-03-27", "2021-03-30", [24, 23, 24]),
        ("America/New_York", "2021-11-06", "2021-11-09", [24, 25, 24]),
        ("Australia/Lord_Howe", "2021-04-03", "2021-04-06", [24, 24.5, 24]),
        # Its clocks skipped midnight.
        ("America/Sao_Paulo", "2017-10-14", "2017-10-17", [24, 23, 24]),
    ],
)
def test_a_day_is_as_long_as_its_clocks_say(keep, zone, first, last, lengths):
    interval(at(f"{first}T00:00") - DAY, end := at(f"{last}T00:00") + DAY)
    keep(end)
    assert list(column(report(first, last, "day", tz=zone)).values()) == lengths
    assert sum(column(report(first, last, "hour", tz=zone)).values()) == sum(lengths)


@pytest.mark.parametrize(("zone", "january"), [("UTC", 2), ("Asia/Kolkata", 0.5), ("asia/kathmandu", 0.25)])
def test_a_month_ends_where_its_zone_says(keep, zone, january):
    interval("2021-01-31T18:00", "2021-01-31T20:00")
    keep("2021-02-02T00:00")
    found = column(report("2021-01", "2021-03", "month", tz=zone))
    assert (found["2021-01"], found.get("2021-02", 0)) == (january, 2 - january)


@pytest.mark.parametrize("seed", range(4))
def test_any_period_matches_a_count_minute_by_minute(seed):
    draw, start, minutes = random.Random(seed), at("2021-03-26T00:00"), 4 * 24 * 60
    zone, used = draw.choice(["Europe/Berlin", "Asia/Kathmandu", "America/St_Johns"]), Counter()
    terms("a", start + 1000 * 60_000, guarantee={"cpu": 3})
    for _ in range(40):
        first, queue, cpu = draw.randrange(minutes), draw.choice("ab"), draw.randint(1, 4)
        last = draw.choice([first + draw.randrange(900), first + draw.randrange(30), None])
        interval(start + first * 60_000, last and start + last * 60_000, {"cpu": cpu}, queue=queue)
        used.update({(minute, queue): cpu for minute in range(first, last or minutes)})
    for summed in sorted(draw.sample(range(minutes), 5)):
        usage.sum_until(start + summed * 60_000)
        first, last = sorted(draw.sample(range(minutes), 2))
        held, borrowed = Counter(), Counter()
        for (minute, queue), cpu in used.items():
            if first <= minute < last:
                key = f"{datetime.fromtimestamp(start / 1000 + minute * 60, ZoneInfo(zone)):%Y-%m-%d} {queue}"
                held[key] += cpu / 60
                borrowed[key] += max(cpu - 3, 0) / 60 * (queue == "a" and minute >= 1000)
        times = (
            datetime.fromtimestamp(start / 1000 + each * 60, ZoneInfo(zone)).isoformat()
            for each in (first, last)
        )
        found = report(*times, "day,queue", tz=zone)
        for name, expected in (("hours", held), ("borrowed_hours", borrowed)):
            assert +Counter(column(found, name)) == pytest.approx(+expected, abs=1e-4)


def test_times_are_exact_while_intervals_are_kept_and_then_fall_on_quarters_of_an_hour():
    interval("2021-01-01T10:05", "2021-01-01T12:00")
    usage.sum_until("2021-01-02T00:00")
    period = "2021-01-01T10:12:00Z", "2021-01-01T11:42:36Z"
    assert column(report(*period)) == {"research": 1.51}

    summing.prune(usage.now())
    found = report(*period)
    assert (found.query.start, found.query.end) == (at("2021-01-01T10:00"), at("2021-01-01T11:30"))
    assert column(found) == {"research": pytest.approx(85 / 60)}
    with pytest.raises(ValidationError, match="kept only from 2021-01-02"):
        report(*period, "workload")


def test_nothing_is_pruned_before_it_is_both_old_and_summed():
    interval("2021-01-01T10:00", "2021-01-01T11:00")
    event("2021-01-01T10:00", "released", 5)
    summing.prune(usage.now())
    usage.sum_until("2021-01-02T00:00")
    summing.prune(at("2021-01-01T10:00") + 400 * DAY)
    assert (UsageInterval.objects.count(), UsageEvent.objects.count()) == (1, 1)
    summing.prune(at("2021-01-01T11:00") + 400 * DAY)
    assert (UsageInterval.objects.count(), UsageEvent.objects.count()) == (0, 0)


def test_two_runs_at_once_add_a_stretch_once(monkeypatch):
    interval("2021-01-01T10:00", "2021-01-01T11:00")
    read = summing.reading.records

    def overtaken(*stretch):
        monkeypatch.undo()
        summing.catch_up()
        return read(*stretch)

    monkeypatch.setattr(summing.reading, "records", overtaken)
    usage.sum_until("2021-01-01T12:00")
    assert column(report("2021-01", "2021-02")) == {"research": 1}


def test_queues_are_summed_a_few_at_a_time_and_none_is_left_out(monkeypatch):
    monkeypatch.setattr(summing.reading, "QUEUES_AT_ONCE", 2)
    for hours, queue in enumerate("abcd", 1):
        interval("2021-01-01T10:00", f"2021-01-01T1{hours}:00", queue=queue)
    event("2021-01-01T10:00", "released", 5, queue="e")
    before = report("2021-01", "2021-02").rows

    assert summing.reading.queue_groups(0, usage.now()) == [["a", "b"], ["c", "d"], ["e"]]
    usage.sum_until("2021-01-02T00:00")
    summing.prune(usage.now())

    assert not UsageInterval.objects.exists()
    assert (len(before), report("2021-01", "2021-02").rows) == (5, before)


def test_running_work_counts_up_to_now_and_is_estimated_where_no_worker_watched():
    interval("2021-01-01T10:00", None, {"cpu": "500m", "memory": "512Mi", GPU: 2})
    UsageGap.objects.create(start=at("2021-01-01T10:30"), end=at("2021-01-01T11:00"))
    usage.sum_until("2021-01-01T13:00")
    (row,) = report("", "", when="2021-01-01T14:00").rows
    assert row.hours() == {"cpu": 2, "memory": 2, GPU: 8}
    assert row.hours("estimated_hours")[GPU] == 3


def test_a_parent_sums_the_children_that_it_had_at_the_time(keep):
    terms("vision", "2021-01-01T00:00", "2021-01-01T06:00", parents=["org", "ml"], guarantee={"cpu": 1})
    terms("vision", "2021-01-01T06:00", "2021-01-01T10:00", parents=["web"])
    terms("speech", "2021-01-01T00:00", parents=["org", "ml"])
    terms("ml", "2021-01-01T00:00", "2021-01-01T10:00", parents=["org"], guarantee={"cpu": 4})
    interval("2021-01-01T00:00", "2021-01-01T10:00", {"cpu": 2}, queue="vision")
    interval("2021-01-01T00:00", "2021-01-01T01:00", queue="speech")
    keep("2021-01-02T00:00")

    found = report("2021-01", "2021-02")
    assert list(column(found).items()) == [("org", 13), ("ml", 13), ("speech", 1), ("web", 8), ("vision", 20)]
    assert [row.subtotal for row in found.rows] == [True, True, False, True, False]
    assert found.total.hours() == {"cpu": 21}
    assert +Counter(column(found, "guaranteed_hours")) == {"ml": 40, "vision": 6}
    assert +Counter(column(found, "borrowed_hours")) == {"org": 6, "ml": 6, "vision": 6}
    assert column(report("2021-01", "2021-02", queue="ml")) == {"ml": 13, "speech": 1, "vision": 12}
    assert list(column(report("2021-01", "2021-02", subtotals="false"))) == ["speech", "vision"]

    limited = report("2021-01", "2021-02", actor=Actor("lin", named_queues=frozenset({"ml"}), limited=True))
    assert column(limited) == {"ml": 13, "speech": 1, "vision": 12}
    assert {name for row in limited.rows for name in row.parents} == {"ml"}


def test_what_is_borrowed_in_a_pool_is_laid_to_the_work_there(keep):
    terms("research", "2021-01-01T00:00", guarantee={GPU: 5, f"{GPU}@h100": 2})
    hour = "2021-01-01T00:00", "2021-01-01T01:00"
    interval(*hour, {GPU: 3}, pool="h100", namespace="one")
    interval(*hour, {GPU: 1}, pool="h100", namespace="two")
    interval(*hour, {GPU: 2}, pool="a100", namespace="two")
    keep("2021-01-02T00:00")
    found = report(*hour, "pool,namespace")
    assert column(found, "borrowed_hours", GPU) == {"a100 two": 0, "h100 one": 1.5, "h100 two": 0.5}
    guaranteed = column(report(*hour, "queue,pool"), "guaranteed_hours", GPU)
    assert guaranteed == {"research a100": 0, "research h100": 2}


def test_each_hour_costs_the_price_of_its_time_and_pool(keep):
    interval("2021-01-01T00:00", "2021-01-04T00:00", {GPU: 1, "cpu": 1}, pool="h100")
    interval("2021-01-02T00:00", "2021-01-02T03:00", {GPU: 1}, pool="a100")
    keep("2021-01-05T00:00")
    assert report("2021-01", "2021-02").total.cost is None
    price(GPU, "0.1", "2021-01-02")
    past = report("2021-01-01", "2021-01-03", "day,pool")
    assert [row.cost for row in past.rows] == [None, Decimal("0.3"), Decimal("2.4")]

    price(GPU, "2.5", "2021-01-03T12:00+05:30", pool="h100")
    assert report("2021-01-01", "2021-01-03").total.cost == past.total.cost
    total = report("2021-01", "2021-02").total
    assert total.cost == Decimal("0.1") * Decimal("33.5") + Decimal("2.5") * Decimal("17.5")
    assert total.hours("unpriced_hours") == {"cpu": 72, GPU: 24}


def test_waits_and_outcomes_belong_to_the_day_of_their_zone(keep):
    for second in range(1, 101):
        event("2021-01-01T18:20", "released", second)
    event("2021-01-01T18:40", "released", 12345)
    event("2021-01-01T18:40", "failed")
    keep("2021-01-02T00:00")
    first, second = report("2021-01", "2021-02", "day", tz="Asia/Kolkata").rows
    assert (first.jobs["released"], first.median_wait, first.p95_wait, first.jobs["failed"]) == (
        100,
        50.5,
        95,
        0,
    )
    assert (second.jobs["released"], second.median_wait, second.jobs["failed"]) == (1, 12300, 1)


def test_hours_are_never_ready_until_their_run_becomes_ready(keep):
    interval("2021-01-01T23:00", "2021-01-02T02:00", readiness="never")
    slow = interval("2021-01-01T20:00", "2021-01-01T22:00", readiness="not-yet")
    keep("2021-01-03T00:00")
    assert column(report("2021-01", "2021-02", "day"), "never_ready_hours") == {
        "2021-01-01": 3,
        "2021-01-02": 2,
    }
    UsageInterval.objects.filter(pk=slow.pk).update(readiness="")
    assert column(report("2021-01", "2021-02", "day"), "never_ready_hours") == {
        "2021-01-01": 1,
        "2021-01-02": 2,
    }


def test_the_counters_never_fall_as_time_is_summed_and_pruned():
    start = at("2021-01-01T00:00")
    terms("research", start, guarantee={"memory": "1Gi"})
    for number in range(12):
        interval(
            start + number * 123_457,
            start + number * 345_679,
            {"memory": "777Mi"},
            namespace=f"n{number % 3}",
        )
    seen = []
    for until in range(start, start + 2 * HOUR, QUARTER // 2):
        FederationStatus.objects.update(usage_until=until)
        before = counters.totals(COMMAND_LINE, until)["research", ""].sums
        summing.catch_up()
        summing.prune(usage.now())
        assert counters.totals(COMMAND_LINE, until)["research", ""].sums == before
        seen.append(before.get("borrowed:memory", 0))
    assert seen == sorted(seen) and UsageProgress.load().pruned_until
    assert seen[-1] == report("2021-01", "2021-02").total.sums["borrowed:memory"] > 0


def test_summed_time_is_reported_without_its_intervals(django_assert_max_num_queries):
    interval("2021-01-01T00:00", "2021-01-21T00:00")
    usage.sum_until("2021-01-22T00:00")
    UsageInterval.objects.all().delete()
    with django_assert_max_num_queries(14):
        assert report("2021-01", "2022-01", "day", tz="Asia/Kolkata").total.hours() == {"cpu": 480}


def test_an_absurd_request_does_not_stop_the_sums(keep):
    interval("2021-01-01T00:00", "2021-01-01T01:00", {"cpu": "1e30"}, queue="absurd")
    interval("2021-01-01T00:00", "2021-01-01T01:00")
    price("cpu", "1", "2021-01-01")
    keep("2021-01-03T00:00")
    for zone in ("UTC", "Europe/Berlin"):
        found = report("2021-01", "2021-02", tz=zone)
        assert column(found) == pytest.approx({"absurd": 1e30, "research": 1})
        assert [float(row.cost) for row in found.rows] == pytest.approx([1e30, 1])
