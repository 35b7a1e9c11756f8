"""What is remembered of a workload's starts, stops and retries. Times are seconds since the epoch."""

from typing import NamedTuple

from queues.core.quota.resources import Resources

FIRST_PAUSE, LONGEST_PAUSE = 60, 3600


class Run(NamedTuple):
    # When the wait for its first release began, and the wait for its latest.
    first_waiting: float | None = None
    last_waiting: float | None = None
    # When it was released, until Karmada has placed it.
    unplaced_since: float | None = None

    attempts: int = 0
    # When the current run began. None while it has no pods placed.
    placed_at: float | None = None
    # The seconds of its earlier runs that count towards its time limit.
    ran: float = 0
    # How many of its pods had ended when this run began, and whether one has been ready or has ended since.
    pods_ended: int = 0
    started: bool = False
    # We have watched it since it was new, and no pod of it has ever started.
    never_started: bool = False

    # The time in its latest stop mark; whether the members have confirmed that stop; whether a hold has followed.
    stop_at: float | None = None
    stop_done: bool = False
    stop_held: bool = False
    # When a stop was last undone, because the members refused every method.
    refused_at: float | None = None

    # How many times in a row it was stopped for not starting, or was taken back unplaced.
    failed_starts: int = 0
    take_backs: int = 0
    retry_at: float | None = None
    retry_why: str = ""
    # A checksum of the clusters and of what it asks for. The pause ends early if that changes.
    retry_key: int = 0

    # The room that other work is being stopped for on its behalf.
    claim: Resources | None = None
    # An order to stop for other work, until that has reached Karmada: why, and the replicas that it keeps.
    preempt_why: str = ""
    preempt_keep: int = 0
    # The key and the queue of that other work, until it is next released.
    preempted_by: str = ""
    preempted_for: str = ""
    shrunk_at: float | None = None

    def released(self, waiting_since: float | None, at: float | None) -> "Run":
        """`at` is None for a release that is never to be taken back."""
        first = self.first_waiting or waiting_since
        return self._replace(
            first_waiting=first,
            last_waiting=waiting_since,
            unplaced_since=at,
            retry_at=None,
            claim=None,
            preempt_why="",
            preempted_by="",
            preempted_for="",
        )

    def paused(self, failures: int, now: float, why: str, key: int) -> "Run":
        pause = min(FIRST_PAUSE * 2 ** min(failures - 1, 10), LONGEST_PAUSE)
        return self._replace(retry_at=now + pause, retry_why=why, retry_key=key)

    def seconds_left(self, limit: float | None) -> float | None:
        """Counted from `placed_at` while it runs."""
        return None if limit is None else max(limit - self.ran, 0)


NO_RUN = Run()
