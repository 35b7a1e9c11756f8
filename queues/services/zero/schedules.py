"""Making and changing schedules. `schedules_run` carries them out."""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from queues.core.quota import hierarchy
from queues.core.zero import schedule as timing
from queues.core.zero.schedule import Change, Timetable
from queues.models import Namespace, Queue, Workload
from queues.models.zero import Schedule, Sleep
from queues.services import fields
from queues.services.access import Actor
from queues.services.edits import record
from queues.services.queries import visible
from queues.services.zero import sleep as sleeping
from queues.services.zero import stranded, targets

MOST = 2000
PREVIEWED = 6
Scope = Schedule.Scope
STORED = ("scope", "target", "sleep", "wake", "time_zone", "method", "replicas", "paused")
_SCOPES = f"Choose from {', '.join(Scope.values)}."
_TIMES = "Days and a time, such as Mon-Fri 20:00, or five cron fields."
_MISSING: dict[str, str] = {
    Scope.WORKLOAD: targets.GONE,
    Scope.QUEUE: "There is no such queue now.",
    Scope.NAMESPACE: "There is no such managed namespace now.",
}
_NOT_RUN = "Its last change has not been carried out. Are the worker and beat running?"


class Shown(NamedTuple):
    upcoming: list[Change]
    remaining: int
    # How many workloads it has put to sleep and not yet woken.
    asleep: int
    problem: str
    editable: bool


def _timing(read: Callable[[str], str], text: str) -> str:
    try:
        return read(text)
    except ValueError as error:
        raise ValidationError(str(error)) from error


class TimesInput(fields.Input):
    sleep = fields.Note(timing.MAX_LENGTH, help_text=_TIMES)
    wake = fields.Note(timing.MAX_LENGTH, help_text=_TIMES)
    time_zone = fields.Note(required=False, help_text="Such as Europe/Berlin. UTC if not given.")

    def validate_sleep(self, text: str) -> str:
        _timing(timing.to_cron, text)
        return text

    validate_wake = validate_sleep

    def validate_time_zone(self, text: str) -> str:
        return _timing(timing.zone_named, text or "UTC")


class ScheduleInput(TimesInput):
    scope = fields.Choice(Scope.values, help_text=_SCOPES)
    target = targets.name("Its name. A workload is written as namespace/binding.")
    method = sleeping.method_field()
    replicas = sleeping.replicas_field()
    paused = fields.Switch(required=False)
    start_now = fields.Switch(
        required=False, write_only=True, help_text="Apply the last change now, and do not wait for the next."
    )
    wake_sleepers = stranded.wake_switch()


def every(actor: Actor) -> QuerySet[Schedule]:
    if not actor.limited:
        return Schedule.objects.all()
    return Schedule.objects.filter(
        Q(scope=Scope.QUEUE, target__in=actor.named_queues)
        | Q(scope=Scope.WORKLOAD, target__in=actor.workloads().values("key"))
        | Q(scope=Scope.NAMESPACE, target__in=actor.workloads().values("namespace"))
    )


def troubled(actor: Actor) -> QuerySet[Schedule]:
    """Those that are not paused, and for which `show` gives a problem."""
    # Queues can share a namespace, so a limited account is not told how its schedule is getting on.
    failed = ~Q(problem="") & (~Q(scope=Scope.NAMESPACE) if actor.limited else Q())
    overdue = Q(due__lt=timezone.now() - stranded.OVERDUE)
    return every(actor).filter(_target_is_missing() | overdue | failed, paused=False)


def _target_is_missing() -> Q:
    return ~(
        Q(scope=Scope.WORKLOAD, target__in=Workload.objects.values("key"))
        | Q(scope=Scope.QUEUE, target__in=Queue.objects.values("name"))
        | Q(scope=Scope.NAMESPACE, target__in=Namespace.objects.filter(managed=True).values("name"))
    )


def covered(schedule: Schedule) -> Q:
    """Of a namespace or a queue, the services: work that ends is left to finish. A parent covers all below it."""
    if schedule.scope == Scope.WORKLOAD:
        return Q(key=schedule.target)
    if schedule.scope == Scope.QUEUE:
        return Q(service=True, home__in=hierarchy.covered(Queue.parents(), [schedule.target]))
    return Q(service=True, namespace=schedule.target)


def show(actor: Actor, rows: Collection[Schedule], changes: int = PREVIEWED) -> dict[int, Shown]:
    homes, now = targets.homes([row.target for row in rows]), timezone.now()
    ids = [row.pk for row in rows]
    missing = set(Schedule.objects.filter(_target_is_missing(), pk__in=ids).values_list("pk", flat=True))
    sleeps = Sleep.objects.filter(asleep=True, schedule__in=ids, uid__in=actor.workloads().values("uid"))
    asleep = dict(sleeps.values_list("schedule").annotate(Count("uid")))

    def shown(row: Schedule) -> Shown:
        hidden = actor.limited and row.scope == Scope.NAMESPACE
        problem = "" if hidden else row.problem
        if row.pk in missing:
            problem = _MISSING[row.scope]
        elif row.due < now - stranded.OVERDUE and not row.paused:
            problem = _NOT_RUN
        return Shown(
            upcoming=[] if row.paused else _upcoming(row.as_core(), now, changes),
            remaining=0 if hidden else len(row.remaining),
            asleep=asleep.get(row.pk, 0),
            problem=problem,
            editable=actor.manages(_queue_of(row, homes)),
        )

    return {row.pk: shown(row) for row in rows}


def preview(values: Mapping[str, Any]) -> tuple[Change, list[Change]]:
    """The last change and the next ones, in the schedule's own zone."""
    timetable, now = _timetable(fields.clean({"time_zone": "", **values}, TimesInput)), timezone.now()
    return _local(timetable.latest(now), timetable), _upcoming(timetable, now, PREVIEWED)


def save(
    *, actor: Actor, values: Mapping[str, Any], schedule: Schedule | None = None, checked: bool = False
) -> Schedule:
    """It starts with its next change; with `start_now`, the last one is applied too.

    With `checked`, the caller is an admin who has looked for the target, and it need not exist.
    """
    require_manager(actor, schedule)
    was = {name: getattr(schedule or Schedule(), name) for name in STORED}
    new = fields.clean(was | dict(values), ScheduleInput)
    start_now, timetable = new.pop("start_now", False), _timetable(new)
    wake_sleepers = new.pop("wake_sleepers", False)
    if start_now and new["paused"]:
        raise ValidationError({"start_now": "A schedule that is paused cannot start now."})
    if not checked and any(new[name] != was[name] for name in ("scope", "target", "method")):
        new["target"] = _target(actor, new["scope"], new["target"], new["method"])
    if schedule and wake_sleepers:
        stranded.wake_sleepers(actor, schedule)
    if schedule and new == was and not start_now:
        return schedule
    due = timezone.now() if start_now else next(timetable.after(timezone.now())).at
    new |= {"due": due, "look_at": due, "remaining": [], "problem": "", "refusal": ""}
    with transaction.atomic():
        if schedule:
            Schedule.objects.filter(pk=schedule.pk).update(**new)
            schedule.refresh_from_db()
        elif Schedule.objects.count() >= MOST:
            raise ValidationError({"target": f"There are {MOST} schedules already, which is the most."})
        else:
            schedule = Schedule.objects.create(**new)
        _record(actor, "schedule saved", schedule)
    return schedule


def delete(*, actor: Actor, schedule: Schedule, wake_sleepers: bool = False) -> None:
    """Without `wake_sleepers`, what it put to sleep stays asleep, with its count."""
    require_manager(actor, schedule)
    if wake_sleepers:
        stranded.wake_sleepers(actor, schedule)
    with transaction.atomic():
        _record(actor, "schedule deleted", schedule)
        schedule.delete()


def require_manager(actor: Actor, schedule: Schedule | None) -> None:
    """None is one that is yet to be made."""
    if schedule is None:
        targets.require_some_queue(actor, "make a schedule")
        return
    queue = _queue_of(schedule, targets.homes([schedule.target]))
    targets.require_manager(actor, queue, "change this schedule")


def _queue_of(schedule: Schedule, homes: Mapping[str, str]) -> str:
    if schedule.scope == Scope.WORKLOAD:
        return homes.get(schedule.target, "")
    return schedule.target if schedule.scope == Scope.QUEUE else ""


def _target(actor: Actor, scope: str, given: str, method: str) -> str:
    if scope == Scope.WORKLOAD:
        workload = targets.find(actor, given, "target")
        actor.require_manager(workload.home, "give a workload a schedule")
        targets.require_method(workload, method, "target")
        return workload.key
    if scope == Scope.NAMESPACE:
        actor.require_admin("give a namespace a schedule, as queues can share one")
        if not is_managed(actor, given):
            raise ValidationError({"target": f"There is no managed namespace named {given}."})
    elif not actor.queues().filter(name=given).exists():
        raise ValidationError({"target": f"There is no queue named {given}."})
    else:
        actor.require_manager(given, "give it a schedule")
    return given


def is_managed(actor: Actor, namespace: str) -> bool:
    return visible.namespaces(actor).filter(name=namespace, managed=True).exists()


def _timetable(values: Mapping[str, Any]) -> Timetable:
    timetable = Timetable(values["sleep"], values["wake"], values["time_zone"])
    if clash := timetable.clash(timezone.now()):
        when = clash.astimezone(ZoneInfo(timetable.zone))
        raise ValidationError({"wake": f"It would both sleep and wake on {when:%a %Y-%m-%d at %H:%M}."})
    return timetable


def _upcoming(timetable: Timetable, now: datetime, count: int) -> list[Change]:
    return [_local(change, timetable) for change in islice(timetable.after(now), count)]


def _local(change: Change, timetable: Timetable) -> Change:
    return change._replace(at=change.at.astimezone(ZoneInfo(timetable.zone)))


def _record(actor: Actor, action: str, schedule: Schedule) -> None:
    text = f"{schedule.scope} {schedule.target}: sleep {schedule.sleep}; wake {schedule.wake}; {schedule.time_zone}"
    text += f"; by {schedule.method}, to {schedule.replicas}"
    record(
        actor,
        action,
        f"{text}; paused" if schedule.paused else text,
        queue=_queue_of(schedule, targets.homes([schedule.target])),
        workload=schedule.target if schedule.scope == Scope.WORKLOAD else "",
    )
