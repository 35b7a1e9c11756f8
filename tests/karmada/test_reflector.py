import threading

import pytest

from queues.karmada import paths
from queues.karmada.client import ApiError
from queues.karmada.reflector import Changed, Health, Listed, Reflector
from tests.worker.memory_karmada import FakeClock, MemoryApiServer


@pytest.fixture
def server():
    return MemoryApiServer(FakeClock())


@pytest.fixture
def heard():
    return []


@pytest.fixture
def reflector(server, heard):
    return Reflector(server, "namespaces", paths.NAMESPACES, lambda raw: raw["spec"], heard.append)


def put(server, name, spec):
    server.put(paths.NAMESPACES, {"metadata": {"name": name}, "spec": spec})


def test_it_lists_once_then_tells_each_change(server, reflector, heard):
    put(server, "a", 1)
    reflector.list_and_watch()
    put(server, "b", 2)
    server.remove(paths.NAMESPACES, "", "a")
    reflector.list_and_watch()
    assert heard[0].items == {"-/a": 1}
    assert [(each.key, each.item) for each in heard[1:]] == [("-/b", 2), ("-/a", None)]


def test_events_that_a_list_has_overtaken_are_dropped(server, reflector, heard):
    put(server, "a", "old")
    reflector.list_and_watch()
    server.remove(paths.NAMESPACES, "", "a")
    put(server, "a", "new")
    reflector.resync()
    reflector.resync_if_wanted()
    reflector.list_and_watch()
    assert [each.items for each in heard] == [{"-/a": "old"}, {"-/a": "new"}]


def test_a_slow_list_does_not_undo_what_the_watch_told_meanwhile(server, reflector, heard, monkeypatch):
    put(server, "a", 1)
    reflector.list_and_watch()
    stale = list(server.pages(paths.NAMESPACES))

    def slow_pages(path):
        server.remove(paths.NAMESPACES, "", "a")
        put(server, "b", 2)
        reflector.list_and_watch()
        return stale

    monkeypatch.setattr(server, "pages", slow_pages)
    reflector.resync()
    reflector.resync_if_wanted()
    assert [type(each) for each in heard] == [Listed, Changed, Changed, Listed]
    assert heard[-1].items == {"-/b": 2}


def test_a_replay_gives_the_collection_as_it_is_now(server, reflector, heard):
    reflector.list_and_watch()
    put(server, "a", 1)
    reflector.list_and_watch()
    reflector.replay()
    assert heard[-1].items == {"-/a": 1}


def test_a_resync_that_fails_is_still_wanted(server, reflector, heard):
    reflector.resync()
    with pytest.MonkeyPatch.context() as faults, pytest.raises(ApiError):
        faults.setattr(server, "request", lambda *_, **__: server._stored(()))
        reflector.resync_if_wanted()
    reflector.resync_if_wanted()
    assert [type(each) for each in heard] == [Listed]


def test_the_watch_survives_any_error_and_says_that_it_broke(server, monkeypatch):
    heard, recovered, errors = [], threading.Event(), [KeyError("type")]

    def watch(*_, **__):
        if errors:
            raise errors.pop()
        recovered.set()
        reflector.stop()
        return ()

    monkeypatch.setattr(server, "watch", watch)
    reflector = Reflector(server, "namespaces", paths.NAMESPACES, dict, heard.append)
    reflector.start()
    assert recovered.wait(30)
    assert [type(each) for each in heard] == [Listed, Health, Listed, Health]
    assert ("KeyError" in str(heard[1].error), heard[3].error) == (True, None)


def test_a_new_list_keeps_the_objects_that_have_not_changed(server, reflector, heard):
    for name in "ab":
        put(server, name, {"size": 1})
    reflector.list_and_watch()
    put(server, "b", {"size": 2})
    reflector.resync()
    reflector.resync_if_wanted()
    first, second = (each.items for each in heard)
    assert second["-/a"] is first["-/a"]
    assert second["-/b"] == {"size": 2}
