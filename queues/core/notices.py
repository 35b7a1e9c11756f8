"""What a notification says. A burst of any size is kept in bounded room, and worded as one message."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple

# Of each topic, a digest keeps this many notices, and only counts the rest.
KEPT = 10


class Topic(StrEnum):
    """What a destination can be told of, the most urgent first."""

    FAILED = "failed"
    STUCK = "stuck"
    GUARANTEE_NOT_MET = "guarantee_not_met"
    TIME_LIMIT_NEAR = "time_limit_near"
    PREEMPTED = "preempted"
    RELEASED = "released"
    FINISHED = "finished"

    @property
    def words(self) -> str:
        return self.replace("_", " ")


class Notice(NamedTuple):
    """`text` holds only names and our own words. A tenant's free text could carry markup or mentions."""

    event: str
    # ISO 8601.
    at: str
    queue: str
    # As namespace/binding. Empty for a notice about the queue itself.
    workload: str
    text: str

    def link(self, site: str) -> str:
        path = f"workloads/{self.workload}" if self.workload else f"queues/{self.queue}"
        return site and f"{site}/{path}/"


class Digest(NamedTuple):
    # By topic.
    counts: dict[str, int]
    notices: list[Notice]

    @classmethod
    def of(cls, notices: Iterable[Notice]) -> "Digest":
        listed = list(notices)
        return cls(dict(Counter(notice.event for notice in listed)), _first_of_each(listed))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Digest":
        return cls(stored.get("counts", {}), [Notice(*each) for each in stored.get("notices", ())])

    def as_json(self) -> dict[str, Any]:
        return (
            {"counts": self.counts, "notices": [list(each) for each in self.notices]} if self.counts else {}
        )

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    def joined(self, later: "Digest") -> "Digest":
        counts = Counter(self.counts) + Counter(later.counts)
        return Digest(dict(counts), _first_of_each(self.notices + later.notices))

    def title(self, queue: str) -> str:
        if self.total == 1:
            [notice] = self.notices
            return f"{queue}: {notice.workload or notice.queue} {Topic(notice.event).words}"
        return f"{queue}: " + ", ".join(f"{self.counts[t]:,} {t.words}" for t in Topic if t in self.counts)

    def body(self, site: str, room: int) -> str:
        """A line for each notice, for as many as fit in `room` characters. `site` is our address, if known."""
        lines: list[str] = []
        for notice in self.notices:
            line = f"{notice.text} {notice.link(site)}".strip()
            if (room := room - len(line) - 1) < len(f"And {self.total:,} more.") and lines:
                break
            lines.append(line)
        more = self.total - len(lines)
        return "\n".join([*lines, f"And {more:,} more."] if more else lines)


def _first_of_each(notices: list[Notice]) -> list[Notice]:
    return [kept for topic in Topic for kept in [each for each in notices if each.event == topic][:KEPT]]
