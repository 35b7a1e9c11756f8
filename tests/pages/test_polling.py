import heapq
from types import SimpleNamespace

import pytest

from dashboard.pages import polling
from queues.services.forecast import forecaster
from tests.pages.reading import POLL


def pauses(monkeypatch, pages, cost):
    """Of this many pages that are opened together and do as they are told for ten minutes."""
    now, due, given = 0.0, [0.0] * pages, []
    monkeypatch.setattr(polling, "time", SimpleNamespace(monotonic=lambda: now))
    pace = polling.Pace()
    while (now := max(now, due[0])) < 600:
        with pace.answering():
            now += cost(now)
        given.append(pace.pause)
        heapq.heapreplace(due, now + pace.pause)
    return given


@pytest.mark.parametrize(
    ("pages", "seconds", "pause"),
    [
        (1, 0.25, 3),
        (5, 0.04, 3),
        (50, 0.005, 3),
        (1, 1.2, 6.8),
        (20, 0.045, 5.955),
        (20, 0.135, 15),
        (1000, 0.03, 15),
    ],
)
def test_polls_take_their_share_of_the_time_within_the_bounds_of_a_pause(monkeypatch, pages, seconds, pause):
    given = pauses(monkeypatch, pages, lambda _: seconds)

    assert given[-pages:] == pytest.approx([pause] * pages)
    assert 3 <= min(given) <= max(given) <= 15


def test_a_rush_leaves_no_debt(monkeypatch):
    given = pauses(monkeypatch, 20, lambda now: 5 if now < 540 else 0.005)

    assert (max(given), given[-20:]) == (15, [3] * 20)


def test_polls_that_are_answered_side_by_side_count_once(monkeypatch):
    now = 0.0
    monkeypatch.setattr(polling, "time", SimpleNamespace(monotonic=lambda: now))
    pace = polling.Pace()

    with pace.answering(), pace.answering(), pace.answering():
        now = 0.8
    now = 4
    with pace.answering():
        assert pace.pause == pytest.approx(3 * (0.8 / 4) / 0.15)


def test_a_poll_is_told_its_pause_whether_or_not_the_page_changed(admin, monkeypatch):
    monkeypatch.setattr("dashboard.pages.frame.REDRAW_SECONDS", 10**10)
    monkeypatch.setattr("dashboard.pages.frame._pace", pace := polling.Pace())

    first = admin.get("/", headers=POLL)
    pace.pause = 15
    second = admin.get("/", headers=POLL | {"KQ-Stamp": first["KQ-Stamp"]})

    assert (first["KQ-Pause"], second.status_code, second["KQ-Pause"]) == ("3.0", 204, "15.0")
    assert "KQ-Pause" not in admin.get("/")


def test_a_new_forecast_is_drawn_at_the_next_poll(admin, monkeypatch):
    monkeypatch.setattr("dashboard.pages.frame.REDRAW_SECONDS", 10**10)
    again = POLL | {"KQ-Stamp": admin.get("/", headers=POLL)["KQ-Stamp"]}

    forecaster.refresh()

    assert admin.get("/", headers=again).status_code == 200
