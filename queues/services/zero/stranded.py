"""Stranded workloads: a schedule or an idle rule put them to sleep, and is now deleted, paused or failing."""

import time
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Case, F, Q, QuerySet, Value, When
from django.utils import timezone

from queues.core.admission.reasons import State
from queues.core.zero.status import WAKE, Stranded, Why
from queues.models import Workload
from queues.models.zero import IdleRule, Schedule, Sleep, SleepMethod
from queues.services import fields
from queues.services.access import Actor
from queues.services.errors import Conflict
from queues.services.zero import records, sleep
from queues.services.zero.idle_prometheus import LONGEST_GAP

# A schedule's change that has not been carried out after this long has failed.
OVERDUE = timedelta(minutes=5)
# How long one request may spend on waking workloads.
SECONDS = 15.0


def wake_switch() -> fields.Switch:
    """The field `wake_sleepers`, for whatever changes or deletes a schedule or an idle rule."""
    return fields.Switch(required=False, write_only=True, help_text="First wake what it put to sleep.")


def sleeps() -> QuerySet[Sleep]:
    """Every sleep record, with `stranded`: a `Stranded` code, or empty."""
    late, running = timezone.now() - OVERDUE, Schedule.objects.filter(paused=False)
    wake_failed = Q(last_action=WAKE) & (~Q(problem="") | Q(last_at__lt=late))
    working = running.exclude(Q(due__lt=late) | wake_failed)
    named = _with_key(working.filter(scope=Schedule.Scope.WORKLOAD).values("target"))
    by_schedule, by_rule, rules = Q(why=Why.SCHEDULE), Q(why=Why.IDLE), IdleRule.objects.values("workload")
    cause = Case(
        When(asleep=False, then=Value("")),
        When(by_schedule & (Q(schedule__in=working) | named), then=Value("")),
        When(by_schedule & Q(schedule=None), then=Value(Stranded.DELETED.value)),
        When(by_schedule & Q(schedule__in=running), then=Value(Stranded.FAILING.value)),
        When(by_schedule, then=Value(Stranded.PAUSED.value)),
        When(by_rule & ~_with_key(rules), then=Value(Stranded.DELETED.value)),
        When(by_rule & _with_key(rules.filter(paused=True)), then=Value(Stranded.PAUSED.value)),
        When(by_rule & _with_key(rules.filter(failing_rules())), then=Value(Stranded.FAILING.value)),
        default=Value(""),
    )
    return Sleep.objects.annotate(stranded=cause)


def failing_rules() -> Q:
    """Idle rules that get no reading, go unchecked, or saw traffic and could not wake their workload."""
    long_ago = timezone.now() - LONGEST_GAP
    unchecked = Q(checked_at__lt=long_ago) | Q(checked_at=None, look_at__lt=long_ago)
    no_reading = Q(checked_at__isnull=False, value=None)
    wake_failed = Q(value__gt=F("threshold"), problem_at=F("checked_at")) & ~Q(done=WAKE)
    return Q(paused=False) & (unchecked | no_reading | wake_failed)


def among(workloads: QuerySet[Workload]) -> QuerySet[Workload]:
    # Building the query below takes longer than this one runs, and the overview asks at every poll.
    if not Sleep.objects.filter(asleep=True).exists():
        return workloads.none()
    uids = sleeps().filter(asleep=True).exclude(Q(stranded="")).values("uid")
    return resting(workloads).filter(uid__in=uids)


def resting(workloads: QuerySet[Workload]) -> QuerySet[Workload]:
    """Those that are at zero, and those that sleep above it."""
    above = Sleep.objects.filter(asleep=True, sleep_replicas__gt=0)
    return workloads.filter(Q(state=State.ZERO) | Q(uid__in=above.values("uid")))


def sleepers(actor: Actor, owner: Schedule | IdleRule) -> QuerySet[Workload]:
    """What this schedule or rule put to sleep and has not woken, in the queues that the actor manages."""
    asleep = Sleep.objects.filter(asleep=True).values("uid")
    if isinstance(owner, Schedule):
        rows = Workload.objects.filter(uid__in=asleep.filter(schedule=owner))
    else:
        rows = Workload.objects.filter(uid__in=asleep.filter(why=Why.IDLE), key=owner.workload)
    return rows if actor.is_admin else rows.filter(home__in=list(filter(actor.manages, actor.named_queues)))


def wake_sleepers(actor: Actor, owner: Schedule | IdleRule) -> None:
    """Call it before the schedule or rule is changed. It raises unless all woke, so that none is stranded."""
    rows, deadline = list(sleepers(actor, owner).order_by("-priority", "key")), time.monotonic() + SECONDS
    if not rows:
        return
    woken, failure = 0, "Time ran out, so do this again for the rest."
    cause = records.Cause(Why.PERSON, actor.name, f", in place of {owner}")
    with sleep.scaling() as scaler:
        for row in rows:
            try:
                sleep.wake_up(scaler, row, cause, _wakes_to(owner, row))
                woken += 1
            except (Conflict, ValidationError) as error:
                failure = f"{row.key}: {sleep.in_words(error)}"
            if time.monotonic() > deadline:
                break
    if woken < len(rows):
        raise Conflict(f"Only {woken} of {len(rows)} woke, so {owner} is left as it was. {failure}")


def _wakes_to(owner: Schedule | IdleRule, row: Workload) -> int | None:
    """A rule's count applies only to what sleeps by scale, and its method may have changed since."""
    scaled = Sleep.objects.filter(uid=row.uid, method=SleepMethod.SCALE)
    return owner.replicas if isinstance(owner, IdleRule) and scaled.exists() else None


def _with_key(keys: QuerySet[Any, Any]) -> Q:
    return Q(uid__in=Workload.objects.filter(key__in=keys).values("uid"))
