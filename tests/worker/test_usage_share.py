"""The order `usage-share`, in the worker and in forecasts."""

import time
from dataclasses import replace

import pytest

from queues.core.forecast.replay import Replay
from queues.core.forecast.runtimes import estimate
from queues.core.usage.records import DAY
from queues.models import FederationStatus
from queues.models.usage import UsageProgress
from queues.services.forecast.snapshot import Snapshot
from queues.services.queues import definitions
from queues.services.usage import recent
from tests import usage
from tests.services.support import ADMIN
from tests.worker.stepped_worker import add_queue, released


def federation(**values):
    definitions.update_federation(actor=ADMIN, values=values)


def wait(worker, seconds):
    for _ in range(seconds // 10):
        worker.settle(8.8)
        recent.refresh()
    worker.settle()


@pytest.fixture
def contest(worker, karmada):
    """`team` has had the federation's 2 CPUs for a minute. Both queues now have two jobs, and are held."""
    add_queue("team", priority=10)
    add_queue("other")
    federation(capacity={"cpu": 2}, usage_half_life_seconds="1m")
    karmada.submit("hog", 2)
    wait(worker, 60)
    federation(held=True)
    karmada.finish("hog")
    for name in ("team1", "team2", "other1", "other2"):
        karmada.submit(name, namespace=name[:-1])
    wait(worker, 10)


def forecast(seconds_each=1):
    scene = Snapshot().scene()
    runtimes = {job.key: estimate(seconds_each, ()) for job in scene.inputs.jobs}
    inputs = replace(scene.inputs, federation=replace(scene.inputs.federation, held=False))
    replay = Replay(replace(scene, inputs=inputs, runtimes=runtimes), time.time())
    replay.finish(lambda: False)
    return [step.job.key.partition("/")[2].removesuffix("-job") for step in replay.steps]


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    ("order", "first"), [("usage-share", ["other1", "other2"]), ("fair-share", ["team1", "other1"])]
)
def test_recent_use_puts_a_queue_later(worker, contest, order, first, restart):
    federation(order=order)
    worker.settle()
    assert forecast()[:2] == first
    if restart:
        worker.restart()
    federation(held=False)
    worker.settle()
    assert released()[1:] == first


def test_the_leader_follows_use_as_it_fades(worker, contest):
    federation(order="usage-share")
    wait(worker, 240)
    federation(held=False)
    worker.settle()
    assert released()[1:] == ["other1", "team1"]


def test_a_forecast_remembers_the_use_that_it_foresees(worker, karmada, contest):
    federation(order="usage-share")
    for name in ("other3", "other4"):
        karmada.submit(name, namespace="other")
    worker.settle()
    assert forecast(1)[:4] == ["other1", "other2", "other3", "other4"]
    assert forecast(600)[:3] == ["other1", "other2", "team1"]


@pytest.mark.parametrize("steps", [1, 7])
def test_use_counts_half_for_each_half_life_however_it_is_worked_out(db, steps):
    start = usage.at("2021-01-01T00:00")
    add_queue("dept", namespaces=[])
    add_queue("research", parent="dept")
    federation(order="usage-share", usage_half_life_seconds="2d")
    usage.interval(start, start + 2 * DAY, {"cpu": 8}, pool="east")
    for step in range(1, steps + 1):
        usage.sum_until(start + 4 * DAY * step // steps)
        recent.refresh()
    remembered = Snapshot().inputs().federation.recent
    assert (
        remembered["dept"]
        == remembered["research"]
        == pytest.approx({"cpu": 2000, "cpu@east": 2000}, rel=1e-3)
    )

    federation(usage_half_life_seconds="1d")
    recent.refresh()
    assert UsageProgress.load().recent["research"]["cpu"] == pytest.approx(8000 * (1 / 4 - 1 / 16), rel=1e-3)
    assert UsageProgress.load().recent_at == FederationStatus.load().usage_until
