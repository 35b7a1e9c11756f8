"""Notices of what lasts and has no event: stuck work, a time limit that is near, and a guarantee that is not met."""

from collections.abc import Callable, Collection, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from queues.core.admission.messages import duration
from queues.core.admission.phrases import PHRASES
from queues.core.admission.reasons import Flag, Reason, State
from queues.core.notices import Topic
from queues.models import FederationStatus, Workload, bulk
from queues.models.notifications import Condition, Destination, NoticeCursor
from queues.models.observed import FAILED_START, FAILED_TO_START
from queues.services.access import WORKER
from queues.services.notifications.collecting import News, hand_out, news
from queues.services.queries import attention, lineage
from queues.services.queries.quota_view import QuotaView

INTERVAL = 15
# Work counts as stuck once it has been so for this long.
PATIENCE = timedelta(seconds=30)
# What comes back within this time after it ended is not told again.
MEMORY = timedelta(hours=1)
# A time limit is near when a tenth of the run's time is left, or these seconds if that is more, up to half of it.
LEAST_WARNING = 300

# Work that is retried goes round these, which count as one trouble.
_NOT_STARTING = (Reason.NO_CLUSTER, Reason.UNSCHEDULABLE, Reason.BACKOFF, Flag.NOT_STARTED)
_STUCK_REASONS = (
    Reason.NO_CLUSTER,
    Reason.UNSCHEDULABLE,
    Reason.BACKOFF,
    Reason.NEVER_FITS,
    Reason.UNREADABLE,
    Reason.UNKNOWN_QUEUE,
    Reason.NAMESPACE_NOT_ALLOWED,
    Reason.PARENT_QUEUE,
    Reason.NO_POLICY,
    Reason.RELEASE_REFUSED,
    Reason.TIME_LIMIT,
    Reason.DEPENDENCY_FAILED,
)
_STUCK_FLAGS = (Flag.NOT_STARTED, Flag.CANNOT_STOP, Flag.STOP_UNCONFIRMED)
_WORDS = PHRASES | {
    Reason.BACKOFF: "it was not placed or did not start, and is tried again",
    Reason.TIME_LIMIT: "stopped at its time limit",
    Flag.NOT_STARTED: "none of its pods has become ready",
    FAILED_TO_START: "held after failed starts",
}

# Each yields a key that is the same for as long as the condition lasts, and what to tell of it.
Finder = Callable[[Collection[str], FederationStatus, datetime], Iterator[tuple[str, News]]]


class Changes(NamedTuple):
    rows: list[dict[str, object]]
    forgotten: list[str]
    due: list[News]


def run() -> None:
    wanted = list(Destination.objects.filter(paused=False).values_list("queue", "events"))
    if not (wanted and (status := FederationStatus.load()).is_current):
        return
    now, found = timezone.now(), {}
    for topic, find in _FINDERS.items():
        if queues := {queue for queue, events in wanted if topic in events}:
            found.update({f"{topic} {key}": each for key, each in find(lineage.below(queues), status, now)})
    # Mostly nothing has changed, and then no lock is taken.
    if any(_compare(found, now)):
        with transaction.atomic():
            # Of two runs at once, the second waits here, and then sees what the first has told.
            NoticeCursor.objects.select_for_update().first()
            changes = _compare(found, now)
            bulk.insert(Condition, changes.rows, replace=True)
            bulk.delete(Condition, changes.forgotten)
            hand_out(changes.due)


def _compare(found: dict[str, News], now: datetime) -> Changes:
    changes, stored = Changes([], [], []), Condition.objects.values_list("key", "since", "told", "ended")
    known = {key: (since, told, ended) for key, since, told, ended in stored}

    def store(key: str, since: datetime, told: bool, ended: float | None = None) -> None:
        changes.rows.append({"key": key, "since": since.timestamp(), "told": told, "ended": ended})

    for key, each in found.items():
        since, told, ended = known.get(key, (now, False, None))
        if not told and (each.notice.event != Topic.STUCK or now - since >= PATIENCE):
            changes.due.append(each)
            store(key, since, True)
        elif ended or key not in known:
            store(key, since, told)
    for key in known.keys() - found.keys():
        since, told, ended = known[key]
        if told and not ended:
            store(key, since, told, now.timestamp())
        elif not ended or now - ended > MEMORY:
            changes.forgotten.append(key)
    return changes


def _stuck(queues: Collection[str], status: FederationStatus, now: datetime) -> Iterator[tuple[str, News]]:
    tests: dict[str, Q] = {
        **{reason: Q(reason=reason) for reason in _STUCK_REASONS},
        **{flag: Q(flags__contains=flag) for flag in _STUCK_FLAGS},
        FAILED_TO_START: Q(**FAILED_START),
    }
    # The totals say which codes occur at all, so a healthy federation's rows are not read.
    for code in filter(status.counts.get, tests):
        trouble = "NotStarting" if code in _NOT_STARTING else code
        for uid, home, key in _of(queues).filter(tests[code]).values_list("uid", "home", "key"):
            yield f"{uid or key} {trouble}", news(Topic.STUCK, now, home, key, f"is stuck: {_WORDS[code]}")


def _near_limit(queues: Collection[str], _: FederationStatus, now: datetime) -> Iterator[tuple[str, News]]:
    limited = _of(queues).filter(state=State.RUNNING, runtime_left__gt=0)
    for uid, home, key, began, allowed in limited.values_list(
        "uid", "home", "key", "placed_at", "runtime_left"
    ):
        if not (began and allowed):
            continue
        left = allowed - (now - began).total_seconds()
        if 0 < left <= max(allowed / 10, min(LEAST_WARNING, allowed / 2)):
            what = f"reaches its time limit in {duration(left if left < 120 else round(left / 60) * 60)}"
            yield f"{uid} {began.timestamp():.0f}", news(Topic.TIME_LIMIT_NEAR, now, home, key, what)


def _short_of_guarantee(
    queues: Collection[str], _: FederationStatus, now: datetime
) -> Iterator[tuple[str, News]]:
    waited = duration(attention.ENTITLED_WAIT.total_seconds())
    what = f"is not getting its guarantee: its first job is within it, and has waited over {waited}"
    for name in attention.overdue(WORKER, QuotaView(WORKER)):
        if name in queues:
            yield name, news(Topic.GUARANTEE_NOT_MET, now, name, "", what)


def _of(queues: Collection[str]) -> QuerySet[Workload]:
    return Workload.objects.filter(home__in=queues).order_by("since")


_FINDERS: dict[Topic, Finder] = {
    Topic.STUCK: _stuck,
    Topic.TIME_LIMIT_NEAR: _near_limit,
    Topic.GUARANTEE_NOT_MET: _short_of_guarantee,
}
