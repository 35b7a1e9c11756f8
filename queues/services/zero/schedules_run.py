"""Carrying schedules out. Each applies its last change once, to each workload, however late."""

import time
from collections import deque
from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.utils import timezone

from queues.core.admission.reasons import State
from queues.core.zero.status import SLEEP, Why
from queues.karmada.client import ApiError
from queues.karmada.scale import Scaler
from queues.models import Workload
from queues.models.zero import Schedule, Sleep, SleepMethod
from queues.services.errors import Conflict, Contended
from queues.services.history import pruning
from queues.services.zero import by_hold, by_scale, records, schedules, sleep

# A run shares the leader's process, so it is limited in time and in workloads. The next run carries on.
SECONDS = 4.0
BATCH = 200
# A claim lapses after this long, in case its worker died.
CLAIM = timedelta(seconds=90)
RETRY = timedelta(seconds=15)


def run() -> None:
    now, deadline = timezone.now(), time.monotonic() + SECONDS
    due = list(Schedule.objects.filter(paused=False, look_at__lte=now).order_by("look_at")[:BATCH])
    # Wait for the worker to list every workload, or a change would miss some and still count as applied.
    if not due or sleep.observes_only() or not pruning.rows_are_complete():
        return
    # After an outage, schedules that share a workload must apply their changes oldest first.
    for schedule in sorted(due, key=lambda each: each.as_core().latest(now).at):
        if time.monotonic() > deadline:
            return
        claim = timezone.now() + CLAIM
        if Schedule.objects.filter(pk=schedule.pk, look_at=schedule.look_at, paused=False).update(
            look_at=claim
        ):
            _ClaimedSchedule(schedule, claim).apply(deadline)


class _ClaimedSchedule:
    """A schedule that this worker has claimed, by moving its `look_at` to `claim`."""

    def __init__(self, schedule: Schedule, claim: datetime) -> None:
        self.schedule = schedule
        # Matches nothing once the schedule is edited or deleted, or another worker has taken it over.
        self.ours = Schedule.objects.filter(pk=schedule.pk, look_at=claim)

    def apply(self, deadline: float) -> None:
        schedule = self.schedule
        if schedule.due <= (now := timezone.now()):
            self._begin_change(now)
        waiting, failed = deque(schedule.remaining), []
        if waiting:
            with sleep.scaling() as scaler:
                for _ in range(BATCH):
                    if not waiting or not self.ours.exists():
                        break
                    if not self._act(scaler, key := waiting.popleft()):
                        failed.append(key)
                    if time.monotonic() > deadline:
                        break
        progressed = len(waiting) + len(failed) < len(schedule.remaining)
        again = timezone.now() + (timedelta() if waiting and progressed else RETRY)
        remaining = [*waiting, *failed]
        self.ours.update(
            remaining=remaining,
            problem=schedule.problem if remaining else schedule.refusal,
            refusal=schedule.refusal,
            look_at=min(again, schedule.due) if remaining else schedule.due,
        )

    def _begin_change(self, now: datetime) -> None:
        """List the workloads of the latest change, in place of any that an earlier change had yet to reach."""
        schedule, timetable = self.schedule, self.schedule.as_core()
        change = timetable.latest(now)
        targets = self._to_sleep() if change.action == SLEEP else self._to_wake()
        schedule.last_action, schedule.last_at = change.action, max(change.at, schedule.due)
        schedule.due, schedule.problem, schedule.refusal = next(timetable.after(now)).at, "", ""
        schedule.remaining = list(targets.order_by("-priority", "key").values_list("key", flat=True))
        changed = ("last_action", "last_at", "due", "problem", "refusal", "remaining")
        self.ours.update(**{name: getattr(schedule, name) for name in changed})

    def _to_sleep(self) -> QuerySet[Workload]:
        rows = Workload.objects.filter(schedules.covered(self.schedule))
        return rows.exclude(evidence="").exclude(state__in=[State.ZERO, State.FINISHED])

    def _to_wake(self) -> QuerySet[Workload]:
        """What it put to sleep itself, even if that has since moved to another queue.

        A schedule that names one workload also wakes it after a person or another schedule put it to sleep.
        """
        schedule, asleep = self.schedule, Sleep.objects.filter(asleep=True)
        found = Q(uid__in=asleep.filter(schedule=schedule).values("uid"))
        if schedule.scope == Schedule.Scope.WORKLOAD:
            by_others = asleep.filter(why__in=[Why.SCHEDULE, Why.PERSON])
            found |= Q(key=schedule.target, uid__in=by_others.values("uid"))
        return Workload.objects.filter(found)

    def _act(self, scaler: Scaler, key: str) -> bool:
        """False if it should be tried again."""
        schedule, workload = self.schedule, Workload.objects.filter(key=key).first()
        if workload is None or self._is_settled(workload):
            return True
        cause = records.Cause(Why.SCHEDULE, "", f", by {schedule}", schedule)
        try:
            if schedule.last_action != SLEEP:
                sleep.wake_up(scaler, workload, cause)
            elif self._is_meant(scaler, workload):
                sleep.put_to_sleep(scaler, workload, cause, schedule.method, schedule.replicas)
        except (ApiError, Contended) as error:
            schedule.problem = f"{key}: {sleep.in_words(error).rstrip('.')}. It will be tried again."
            return False
        except (Conflict, ValidationError) as error:
            schedule.problem = schedule.refusal = f"{key}: {sleep.in_words(error)}"
        return True

    def _is_meant(self, scaler: Scaler, workload: Workload) -> bool:
        """A schedule for many passes over kinds such as DaemonSet. Any other refusal is shown as its problem."""
        if self.schedule.scope == Schedule.Scope.WORKLOAD or not by_scale.obstacle(scaler, workload):
            return True
        return self.schedule.method == SleepMethod.HOLD and not by_hold.obstacle(workload)

    def _is_settled(self, workload: Workload) -> bool:
        """Whether a person, or this very change before a crash, has dealt with it since the change fell due."""
        since = Sleep.objects.filter(uid=workload.uid, confirmed=True, changed__gte=self.schedule.last_at)
        return since.filter(Q(why=Why.PERSON) | Q(schedule=self.schedule)).exists()
