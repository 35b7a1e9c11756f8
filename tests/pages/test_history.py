from datetime import UTC, datetime, timedelta

from django.utils import timezone

from queues.models import Event, QueueStatus
from queues.models.samples import Sample
from queues.services.history import samples
from tests import rows
from tests.pages.reading import words

NOON = datetime(2030, 1, 10, 12, tzinfo=UTC)


def sampled(at, *, queue="default", cpu=1, span=30, **values):
    usual = {"pending": 0, "releases": 1, "waited": 10, "longest_wait": 10}
    return Sample(queue=queue, at=at, span=span, used={"cpu": cpu * 1000}, **usual | values)


def test_a_sample_has_use_backlog_and_the_waits_since_the_last_one():
    rows.queue_status(used={"cpu": "3"}, counts={"pending": 5})
    samples.sample(NOON)
    for seconds, waited in ((-5, 999), (10, 20), (70, 40)):
        Event.objects.create(
            action="released", queue="default", at=NOON + timedelta(seconds=seconds), waited=waited
        )
    for _ in range(2):
        samples.sample(NOON + timedelta(seconds=95))
    _, last = Sample.objects.order_by("at")
    assert (last.used, last.pending, last.releases, last.waited, last.longest_wait) == (
        {"cpu": 3000},
        5,
        2,
        60,
        40,
    )


def test_stale_figures_are_not_sampled():
    rows.queue_status(used={"cpu": "3"})
    rows.federation_status(sync_error="refused")
    samples.sample(NOON)
    assert not Sample.objects.exists()


def test_thinning_keeps_peaks_and_sums_in_few_rows():
    moments = [NOON - timedelta(minutes=5 * n) for n in range(2 * 288)]
    Sample.objects.bulk_create(sampled(at, cpu=50 if n == 500 else 1) for n, at in enumerate(moments))
    sampled(NOON - timedelta(days=8), span=7200).save()

    for _ in range(2):
        samples.thin(NOON)

    assert [Sample.objects.filter(span=span).count() for span in (30, 900, 7200)] == [13, 92, 12]
    week = samples.series(QueueStatus(name="default"), samples.PERIODS["week"], NOON, current=False)
    assert max(each.used["cpu"] for each in week) == 50_000
    assert sum(each.releases for each in week) == len(moments)


def test_thinning_many_queues_keeps_them_apart():
    old = NOON - timedelta(hours=2)
    Sample.objects.bulk_create(sampled(old, queue=f"q{n}", cpu=n) for n in range(40))
    samples.thin(NOON)
    thinned = {row.queue: row.used["cpu"] for row in Sample.objects.filter(span=900)}
    assert thinned == {f"q{n}": n * 1000 for n in range(40)}


def test_a_queues_charts_cover_the_period_asked_for_and_break_at_a_gap(admin):
    rows.queue("default", capacity={"cpu": "10"})
    now = timezone.now()
    Sample.objects.bulk_create(
        [sampled(now - timedelta(minutes=20), cpu=4), sampled(now - timedelta(hours=5), cpu=9)]
    )
    hour = admin.get("/queues/default/")
    assert "cpu peak 4 of 10" in words(hour)
    assert "Wait before release mean 10s, longest 10s" in words(hour)
    assert hour.context["charts"].all()[0].line.count("M") == 2
    assert "cpu peak 9 of 10" in words(admin.get("/queues/default/?period=day"))
    assert "The period is one of hour, day, week" in words(admin.get("/queues/default/?period=year"))


def test_a_queue_shows_who_uses_its_room(admin):
    rows.queue("default", capacity={"cpu": "10"})
    for name in "ab":
        rows.workload(name, namespace="small", state="running")
    rows.workload("growing", namespace="large", placed_replicas=5, charged={"cpu": "5"})
    expected = "large 5 cpu in 1 workload 50% small 2 cpu in 2 workloads 20%"
    assert expected in words(admin.get("/queues/default/"))
