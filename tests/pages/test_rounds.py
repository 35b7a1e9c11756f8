"""Polls that share a drawing, or a reading of the queue tree."""

import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from dashboard.pages import polling, rounds, zones
from queues.models import Event, Queue, QueueStatus
from queues.services import holds
from queues.services.queues import definitions
from tests import rows
from tests.pages.reading import POLL
from tests.services.support import ADMIN

PAGES = ["/", "/queues/", "/queues/?show=over", "/queues/ours/", "/queues/top/", "/workloads/?state=pending"]
# As from a page that has polled before, and is out of date.
BEHIND = POLL | {"KQ-Stamp": "0" * 16}


@pytest.fixture(autouse=True)
def tree(leading, monkeypatch):
    monkeypatch.setattr("dashboard.pages.frame._pace.pause", 10**6)
    monkeypatch.setattr("dashboard.pages.frame.REDRAW_SECONDS", 10**10)
    definitions.create(actor=ADMIN, values={"name": "top", "capacity": {"cpu": 10}})
    for name in ("ours", "theirs"):
        definitions.create(actor=ADMIN, values={"name": name, "parent": "top", "guarantee": {"cpu": 2}})
        waiting(f"{name}-one", name)


def waiting(name, queue="ours"):
    rows.workload(name, queue=queue, home=queue, state="pending", reason="QueueFull", wants={"cpu": 20_000})
    Event.objects.create(action="waiting", queue=queue)


def browser(name, role="admin", **access):
    client = Client()
    client.force_login(rows.user(name, role=role, **access))
    return client


def poll(client, page="/workloads/", headers=BEHIND):
    return client.get(page, headers=headers).text


def timeless(html):
    return re.sub(r'<time.*?</time>|name="csrfmiddlewaretoken" value=".*?"', "", html)


@pytest.mark.parametrize("page", PAGES)
def test_a_second_reader_gets_the_same_drawing_for_four_queries_and_no_token_of_the_first(page):
    first, second = browser("first"), browser("second")
    drawn = poll(first, page)

    with CaptureQueriesContext(connection) as made:
        assert poll(second, page) == drawn

    assert len(made) == 4
    assert set(re.findall(r'name="csrfmiddlewaretoken" value="(.*?)"', drawn)) <= {"-"}


@pytest.mark.parametrize("page", [page for page in PAGES if "top" not in page])
@pytest.mark.parametrize(
    "access",
    [{"role": "admin"}, {"role": "viewer"}, {"role": "manager", "queues": ["ours"], "limited": True}],
)
def test_each_reader_gets_what_a_poll_of_their_own_would_give(page, access):
    poll(browser("first"), page)
    reader = browser("second", **access)

    assert timeless(poll(reader, page)) == timeless(poll(reader, page, POLL))


def test_each_time_zone_has_its_own_drawing():
    first, second = browser("first"), browser("second")
    second.cookies[zones.COOKIE] = "Asia/Tokyo"

    assert ("JST" in poll(first), "JST" in poll(second)) == (False, True)


def test_different_pages_read_the_tree_once():
    reader = browser("first")

    with CaptureQueriesContext(connection) as made:
        for page in PAGES:
            poll(reader, page)

    assert sum('"queues_queuestatus"."fixed_usage"' in each["sql"] for each in made) == 1


def test_news_waits_for_the_next_round_but_not_for_a_page_that_is_just_opened(monkeypatch):
    reader = browser("first")
    poll(reader)
    waiting("newcomer")

    assert "newcomer" not in poll(reader)
    assert "newcomer" in poll(reader, headers={})
    assert "newcomer" in poll(reader, headers=POLL)
    monkeypatch.setattr("dashboard.pages.frame._pace.pause", 0)
    monkeypatch.setattr(polling, "LEAST_PAUSE", 0)
    monkeypatch.setattr(polling, "MOST_PAUSE", 0)
    assert "newcomer" in poll(reader)


def test_a_reader_who_has_the_rounds_drawing_gets_nothing_or_the_news():
    reader = browser("first")
    again = POLL | {"KQ-Stamp": reader.get("/workloads/", headers=BEHIND)["KQ-Stamp"]}
    assert reader.get("/workloads/", headers=again).status_code == 204

    waiting("newcomer")

    assert "newcomer" in poll(reader, headers=again)


def test_an_edit_shows_at_once():
    reader = browser("first")
    poll(reader, "/queues/ours/")

    holds.hold(actor=ADMIN, scope="queue", target="ours", why="maintenance")

    assert "maintenance" in poll(reader, "/queues/ours/")


def test_the_next_round_has_new_figures_and_reads_the_queues_again_only_after_an_edit():
    first = rounds.begin(1, "").tree()
    QueueStatus.objects.create(name="ours", used={"cpu": 3000})

    second = rounds.begin(1, "").tree()

    assert (first.scope("top").used, second.scope("top").used) == ({}, {"cpu": 3000})
    assert second.queues is first.queues
    assert rounds.begin(2, "").tree().queues is not first.queues


def test_flat_queues_are_not_all_read():
    Queue.objects.update(parent="", guarantee={})

    assert rounds.Round(0, "").tree() is None


def test_a_refusal_and_a_readers_own_pages_are_not_shared():
    reader = browser("first")

    for page in ("/queues/?show=absent", "/queues/absent/", "/holds/"):
        reader.get(page, headers=BEHIND)

    assert rounds._latest.drawings == {}
