"""Jobs that work was stopped for. They are out of their queues' lines, and the room that comes free is theirs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from queues.core.quota.tree import QuotaScope
from queues.core.scheduler.asks import Ask
from queues.core.scheduler.jobs import Job


class Claim(NamedTuple):
    job: Job
    ask: Ask
    quota: QuotaScope

    def add_to_tree(self, times: int) -> None:
        self.quota.add_claim(self.ask.wants, times)
        self.quota.add_fixed(self.ask.fixed, times)

    @contextmanager
    def left_out(self) -> Iterator[None]:
        self.add_to_tree(-1)
        try:
            yield
        finally:
            self.add_to_tree(1)


class Claims:
    def __init__(self) -> None:
        self._by_key: dict[str, Claim] = {}

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def __contains__(self, key: str) -> bool:
        return key in self._by_key

    def in_order(self) -> list[Claim]:
        return sorted(self._by_key.values(), key=lambda claim: (claim.job.since, claim.job.key))

    def first_in(self, scope: QuotaScope) -> str:
        return next((claim.job.key for claim in self.in_order() if scope in claim.quota.path()), "")

    def add(self, claim: Claim) -> None:
        self._by_key[claim.job.key] = claim
        claim.add_to_tree(1)

    def remove(self, key: str) -> None:
        self._by_key.pop(key).add_to_tree(-1)
