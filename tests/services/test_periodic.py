import threading

import pytest

from queues.tasks import periodic


@pytest.fixture(autouse=True)
def no_other_work(monkeypatch):
    monkeypatch.setattr(periodic, "_on_tick", [])


def test_work_that_fails_is_logged_and_stops_no_other(caplog):
    ran = []
    periodic.each_tick(lambda: 1 / 0)
    periodic.each_tick(lambda: ran.append("second"))

    periodic.tick()
    periodic.tick()

    assert (ran, caplog.text.count("ZeroDivisionError")) == (["second", "second"], 2)


def test_work_that_hangs_is_passed_by_at_the_next_tick():
    ran, hanging, freed = [], threading.Event(), threading.Event()
    periodic.each_tick(lambda: (ran.append("slow"), hanging.set(), freed.wait(30)))
    periodic.each_tick(lambda: ran.append("quick"))
    first = threading.Thread(target=periodic.tick)
    first.start()
    hanging.wait(30)

    periodic.tick()

    assert ran == ["slow", "quick"]
    freed.set()
    first.join()


def test_the_names_of_tasks_are_those_that_an_older_beat_asks_for():
    from dashboard.celery import app

    assert {name.removeprefix("queues.tasks.") for name in app.conf.beat_schedule} >= {
        "heartbeat.store_tally",
        "history.sample",
        "history.thin",
        "logins.forget_ended_logins",
        "periodic.tick",
        "upkeep.prune",
        "upkeep.resync",
        "zero.prune_sleeps",
    }
    assert app.conf.beat_schedule.keys() <= app.tasks.keys()
