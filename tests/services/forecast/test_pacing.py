import pytest

from queues.services.forecast import pacing


class Clock:
    """A machine on which a thread gets `share` of a core."""

    def __init__(self, share):
        self.share, self.worked, self.slept = share, 0, 0

    def thread_time(self):
        return self.worked

    def monotonic(self):
        return self.worked / self.share + self.slept

    def sleep(self, seconds):
        self.slept += seconds


@pytest.mark.parametrize(("share", "work", "slept"), [(1, 10, 0), (0.9, 10, 0), (0.5, 3, 0), (0.5, 4, 16)])
def test_only_long_work_on_a_busy_machine_gives_way(monkeypatch, share, work, slept):
    monkeypatch.setattr(pacing, "time", clock := Clock(share))
    pace = pacing.Pace()

    while clock.worked < work:
        clock.worked += 1 / 16
        pace()

    assert clock.slept == slept
