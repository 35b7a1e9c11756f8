"""Which waiting workloads are due an Event that gives their place in line and their expected start."""

import math
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from queues.core.admission import messages
from queues.core.forecast.prospects import Basis
from queues.core.names import CLUSTER_SCOPE
from queues.core.objects.binding import Ref
from queues.models import Workload
from queues.models.forecast import Forecaster, Prospect
from queues.services.access import WORKER
from queues.services.forecast.outlook import Eta, outlooks

# Each look reads this many at the front of the line, and the next so many behind them.
BATCH = 100
LOOK_SECONDS = 2.0
# A change matters if it is this part of the place, or of the wait that was left.
SHARE = 0.25
LEAST_SHIFT_SECONDS = 300
LEAST_PAUSE_SECONDS = 30
# The API server deletes an Event after an hour, by default.
RENEW_SECONDS = 3300

_READ = (
    "key",
    "state",
    "reason",
    "since",
    "queue",
    "home",
    "api_version",
    "kind",
    "namespace",
    "name",
    "uid",
)


class Told(NamedTuple):
    # The workload's uid, its queue and when it began to wait.
    wait: tuple[str, str, datetime]
    place: int
    likely: float | None
    at: float

    def matters_after(self, last: "Told") -> bool:
        if self.wait != last.wait or self.at - last.at >= RENEW_SECONDS:
            return True
        if self.at - last.at < LEAST_PAUSE_SECONDS:
            return False
        if abs(self.place - last.place) >= SHARE * last.place:
            return True
        if self.likely is None or last.likely is None:
            return self.likely != last.likely
        return abs(self.likely - last.likely) >= max(SHARE * (last.likely - self.at), LEAST_SHIFT_SECONDS)


class Notice(NamedTuple):
    key: str
    about: Ref
    message: str
    told: Told


class Places:
    """Reads the stored forecast a little at a time, so a long line costs no more than a short one.

    Once a sweep of the whole line has found nothing to tell, it rests until the next forecast or renewal.
    """

    def __init__(self) -> None:
        self._told: dict[str, Told] = {}
        self._unsent: deque[Notice] = deque()
        self._looked = -math.inf
        # The overall position up to which the line behind the front has been read.
        self._read_to = BATCH
        # Changes with each forecast.
        self._forecast: float | None = None
        # When there was last a new forecast or something to tell, and when this sweep began.
        self._news_at = self._sweep_began = self._rests_until = -math.inf

    def take(self, now: float) -> Notice | None:
        """The next Event to send, nearest the front first. It then counts as sent."""
        # With a low rate of Events, what is still unsent goes out of date.
        if abs(now - self._looked) >= (LEAST_PAUSE_SECONDS if self._unsent else LOOK_SECONDS):
            self._look(now)
        if not self._unsent:
            return None
        notice = self._unsent.popleft()
        self._told[notice.key] = notice.told._replace(at=now)
        return notice

    def _look(self, now: float) -> None:
        self._looked, self._unsent = now, deque()
        if (forecast := Forecaster.objects.values_list("not_before", flat=True).first()) != self._forecast:
            self._forecast, self._news_at, self._rests_until = forecast, now, -math.inf
        if now < self._rests_until:
            return
        if self._read_to == BATCH:
            self._sweep_began = now
        front = _keys_after(0)
        behind = _keys_after(self._read_to) if len(front) == BATCH else []
        self._unsent.extend(self._due(list(dict.fromkeys(front + behind)), now))
        if self._unsent:
            self._news_at = now
        self._read_to += BATCH
        if len(behind) < BATCH:
            self._end_sweep(now)

    def _end_sweep(self, now: float) -> None:
        self._read_to = BATCH
        self._told = {key: told for key, told in self._told.items() if now - told.at < RENEW_SECONDS}
        # An earlier sweep passes over a change that came too soon after the last Event.
        if self._sweep_began >= self._news_at + LEAST_PAUSE_SECONDS:
            self._rests_until = min((told.at for told in self._told.values()), default=now) + RENEW_SECONDS

    def _due(self, keys: list[str], now: float) -> Iterator[Notice]:
        rows = Workload.objects.only(*_READ).in_bulk(keys)
        found = outlooks(WORKER, rows.values())
        for key in filter(found.__contains__, keys):
            row, place, eta = rows[key], found[key].queue_position, found[key].eta
            # Work that there is room for is about to be told of its release.
            if place is None or eta.code == Basis.NOW:
                continue
            likely = eta.likely.timestamp() if eta.likely else None
            told = Told((row.uid, row.queue, row.since), place, likely, now)
            if key not in self._told or told.matters_after(self._told[key]):
                namespace = "" if row.namespace == CLUSTER_SCOPE else row.namespace
                about = Ref(row.api_version, row.kind, namespace, row.name, row.uid)
                yield Notice(key, about, f"Place {place} in the queue {row.queue}; {_start(eta, now)}", told)


def _keys_after(position: int) -> list[str]:
    line = Prospect.objects.filter(position__gt=position).order_by("position", "workload")
    return list(line.values_list("pk", flat=True)[:BATCH])


def _start(eta: Eta, now: float) -> str:
    """It leaves out the forecast's basis, which may name another tenant's workload."""
    if not (eta.earliest and eta.likely and eta.latest):
        unknown = eta.code == Basis.UNKNOWN_RUNTIME
        return "no expected start" + (", as the run time of work ahead of it is not known" if unknown else "")
    early, likely, late = (_from_now(each, now) for each in (eta.earliest, eta.likely, eta.latest))
    spread = f" ({early} to {late})" if early != late else ""
    return f"expected to start at {eta.likely:%Y-%m-%d %H:%M} UTC, in about {likely}{spread}"


def _from_now(moment: datetime, now: float) -> str:
    return messages.duration(max(round((moment.timestamp() - now) / 60), 1) * 60)
