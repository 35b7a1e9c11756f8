"""Watches that break, go silent or fall too far behind."""

from contextlib import suppress

import pytest

from dashboard.doctor import own
from queues.karmada import paths
from queues.karmada.client import ApiError, Silence
from queues.models import FederationStatus
from tests.worker.stepped_worker import add_queue, released, set_capacity, shown

RESET = ApiError(0, "connection reset")


@pytest.fixture
def lists(worker, karmada, monkeypatch):
    """The paths that are listed once `waiting` waits behind `running`."""
    add_queue(cpu=1)
    for name in ("running", "waiting"):
        karmada.submit(name)
    worker.settle()
    listed, pages = [], karmada.pages
    monkeypatch.setattr(karmada, "pages", lambda path, **query: listed.append(path) or pages(path, **query))
    return listed


def test_a_watch_that_breaks_pauses_nothing_and_resumes_without_a_list(worker, karmada, lists):
    karmada.broken[paths.BINDINGS] = RESET
    karmada.submit("missed")
    set_capacity("team", 3)
    worker.decide()
    assert len(worker.unsent) == 1

    karmada.broken.clear()
    worker.settle()
    assert (released(), lists) == (["running", "waiting", "missed"], [])


@pytest.mark.parametrize(("error", "seconds"), [(RESET, 3), (Silence(0, "it has gone silent"), 0)])
def test_a_watch_that_stays_broken_or_is_silent_stops_releases_and_shows(
    worker, karmada, lists, error, seconds
):
    karmada.broken[paths.BINDINGS] = error
    worker.decide()
    synced_at = FederationStatus.load().synced_at
    worker.clock.seconds += seconds
    set_capacity("team", 2)
    worker.decide()
    assert not worker.unsent
    worker.settle(3)
    assert (FederationStatus.load().synced_at, str(error) in own._worker().text) == (synced_at, True)

    karmada.broken.clear()
    worker.settle(3)
    assert (karmada.pods("waiting"), lists, FederationStatus.load().sync_error) == (1, [], "")


def test_releases_go_on_within_capacity_during_the_list_after_a_410(worker, karmada, lists):
    karmada.submit("missed")
    karmada.compacted = karmada.version
    with suppress(ApiError):
        worker.cache.reflectors["bindings"].list_and_watch()
    synced_at = FederationStatus.load().synced_at
    set_capacity("team", 2)
    worker.clock.seconds += 3
    worker.run_pass()
    worker.send()
    assert (karmada.is_suspended("waiting"), FederationStatus.load().synced_at) == (False, synced_at)

    worker.settle(3)
    assert (shown("missed"), lists.count(paths.BINDINGS)) == (("QueueFull", 0), 1)
    assert FederationStatus.load().synced_at > synced_at


def test_a_list_that_fails_after_a_410_stops_releases(worker, karmada, lists, monkeypatch):
    def expired(path, **_):
        raise ApiError(410, "the continue token has expired")

    karmada.broken[paths.BINDINGS] = ApiError(410, "too old")
    monkeypatch.setattr(karmada, "pages", expired)
    worker.watch()
    set_capacity("team", 2)
    worker.settle(3)
    assert (karmada.pods("waiting"), "expired" in FederationStatus.load().sync_error) == (0, True)


@pytest.mark.parametrize("noticed_by", ["the watch", "a resync"])
def test_a_server_that_is_restored_to_lower_versions_is_listed_again(worker, karmada, lists, noticed_by):
    restore = karmada.backup()
    karmada.finish("running")
    worker.settle()
    assert shown("waiting") == ("running", 1)
    restore()
    if noticed_by == "a resync":
        worker.cache.resync()
        worker.cache.reflectors["bindings"].resync_if_wanted()
        for number in range(20):
            karmada.put(paths.NAMESPACES, {"metadata": {"name": f"overtaking{number}"}})
        worker.run_pass()
        karmada.submit("later")

    worker.settle(6)
    worker.settle(6)
    assert (shown("running"), karmada.pods("waiting")) == (("running", 1), 0)
    assert lists.count(paths.BINDINGS) == (2 if noticed_by == "a resync" else 1)
