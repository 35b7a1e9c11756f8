"""What we store about each sleep and wake, whichever method it used."""

from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone

from queues.core.zero.status import Why
from queues.models import Workload
from queues.models.zero import IdleRule, Schedule, Sleep, SleepMethod
from queues.services.access import Actor
from queues.services.edits import record


class Cause(NamedTuple):
    why: Why
    who: str
    # Ends the event's text.
    note: str = ""
    schedule: Schedule | None = None

    def may_lower(self, saved: Sleep) -> bool:
        """A schedule or a rule leaves another's sleeper alone, as it would later wake it in the other's place."""
        own = (saved.why, saved.schedule_id) == (self.why, self.schedule.pk if self.schedule else None)
        return own or self.why == Why.PERSON


def current(workload: Workload) -> Sleep | None:
    return Sleep.objects.filter(uid=workload.uid, asleep=True).first()


def known_count(workload: Workload, saved: Sleep | None) -> int | None:
    """What it would wake to."""
    if saved and saved.asleep:
        return (workload.replicas or None) if saved.method == SleepMethod.HOLD else saved.replicas
    return workload.last_replicas or workload.replicas or (saved.replicas if saved else None)


def save(workload: Workload, cause: Cause, now: datetime, **state: Any) -> None:
    values = {"why": cause.why, "who": cause.who, "schedule": cause.schedule, "changed": now, **state}
    Sleep.objects.update_or_create(uid=workload.uid, defaults=values)


def slept(workload: Workload, cause: Cause, text: str) -> None:
    record(Actor(cause.who), "put to sleep", text + cause.note, queue=workload.home, workload=workload.key)


def woke(workload: Workload, cause: Cause, text: str) -> None:
    if cause.why != Why.IDLE:
        # It gets a whole idle period before its rule may put it back to sleep.
        IdleRule.objects.filter(workload=workload.key).update(
            idle_since=None, done="", look_at=timezone.now()
        )
    record(Actor(cause.who), "woken", text + cause.note, queue=workload.home, workload=workload.key)
