import pytest

from queues.core.errors import UserError
from queues.sandbox import programs


@pytest.fixture
def downloads(monkeypatch, tmp_path):
    """Stands in for the network: each download takes the next outcome from this list."""
    outcomes = []

    async def download(packages, prefix, cache):
        (prefix / "bin").mkdir(parents=True)
        (prefix / "bin" / f"left-{len(outcomes)}").touch()
        if error := outcomes.pop(0):
            raise error

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(programs, "_download", download)
    return outcomes


def test_a_finished_download_is_not_repeated(downloads, tmp_path):
    downloads += [None, None]
    first = programs.obtain("b", "a")
    assert programs.obtain("a", "b") == first == tmp_path / "karmada-queues/a+b/bin"
    assert len(downloads) == 1


def test_a_broken_download_is_one_line_and_is_started_afresh(downloads):
    downloads += [RuntimeError("connection\n  reset"), None]
    with pytest.raises(UserError, match=r"^Could not get etcd from conda-forge: connection reset$"):
        programs.obtain("etcd")
    assert [each.name for each in programs.obtain("etcd").iterdir()] == ["left-1"]


def test_a_cache_that_cannot_be_made_is_a_user_error(downloads, tmp_path):
    (tmp_path / "karmada-queues").touch()
    with pytest.raises(UserError, match="File exists"):
        programs.obtain("etcd")
