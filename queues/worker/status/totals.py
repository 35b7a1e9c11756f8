"""Sums over the workload rows, by queue and by namespace, kept up as the rows change."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from queues.core.admission.accounting import Account
from queues.core.admission.reasons import HELD_SCALE_UP, Flag, State
from queues.core.quota import resources
from queues.core.quota.resources import NOTHING, Resources
from queues.core.sharing import shared
from queues.models.observed import FAILED_START, FAILED_TO_START, MAY_RUN, NOT_GROWING, RUNNING_WITH_HELD_EDIT
from queues.worker.status.rows import Row


class Share(NamedTuple):
    """What one row adds to the sums."""

    queue: str
    namespace: str
    codes: tuple[str, ...]
    charged: Resources
    wants: Resources
    # The part of its charge that is on clusters.
    placed: Resources

    @classmethod
    def of(cls, row: Row, account: Account) -> "Share":
        """It keeps the account's amounts where the row's are the same, and so no copy of them."""
        charged = account.charged if account.charged == row["charged"] else row["charged"]
        wants = account.wants if row["wants"] else NOTHING
        return cls(row["home"], row["namespace"], _codes(row), charged, wants, account.placed)


@dataclass(slots=True)
class Total:
    used: dict[str, int] = field(default_factory=dict)
    wanted: dict[str, int] = field(default_factory=dict)
    placed: dict[str, int] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, share: Share, sign: int) -> None:
        resources.add_into(self.used, share.charged, sign)
        resources.add_into(self.wanted, share.wants, sign)
        resources.add_into(self.placed, share.placed, sign)
        for code in share.codes:
            self.counts[code] += sign

    def values(self) -> Row:
        return {"used": self.used, "service_usage": {}, "wanted": self.wanted, "counts": +self.counts}


class Totals:
    def __init__(self) -> None:
        self.federation = Total()
        self.queues: dict[str, Total] = defaultdict(Total)
        self.namespaces: dict[str, Total] = defaultdict(Total)
        self.moved_queues: set[str] = set()
        self.moved_namespaces: set[str] = set()
        # The workloads whose clusters may have changed, even if their share has not.
        self.moved_placements: set[str] = set()
        self._shares: dict[str, Share] = {}

    def count(self, key: str, after: Share | None) -> None:
        before = self._shares.get(key)
        if after:
            self._shares[key] = after
        elif before:
            del self._shares[key]
        if (before and before.placed) or (after and after.placed):
            self.moved_placements.add(key)
        if before == after:
            return
        for share, sign in ((before, -1), (after, 1)):
            if share:
                for total in (self.federation, self.queues[share.queue], self.namespaces[share.namespace]):
                    total.add(share, sign)
                self.moved_queues.add(share.queue)
                self.moved_namespaces.add(share.namespace)

    def queue_of(self, key: str) -> str | None:
        """The queue that a workload is counted in, if it has anything placed."""
        share = self._shares.get(key)
        return share.queue if share and share.placed else None


def _codes(row: Row) -> tuple[str, ...]:
    """What it is counted under."""
    codes = [row["state"], row["reason"], *row["flags"].split()]
    runs = row["placed_replicas"] and row["stopped"] in MAY_RUN
    if row["state"] == State.PENDING and runs and row["reason"] not in NOT_GROWING:
        if Flag.EDIT_HELD not in codes:
            codes.append(HELD_SCALE_UP)
        elif row["charged"]:
            codes.append(RUNNING_WITH_HELD_EDIT)
    if FAILED_START.items() <= row.items():
        codes.append(FAILED_TO_START)
    return shared(tuple(filter(None, codes)))
