"""Checking idle rules, and acting on what they find."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial

from django.core.exceptions import ValidationError
from django.utils import timezone

from queues.core.zero import idle as rules
from queues.core.zero.status import SLEEP, Why
from queues.models import Workload
from queues.models.zero import IdleRule, Sleep, SleepMethod
from queues.services.errors import Conflict, Unavailable
from queues.services.zero import idle, idle_prometheus, records, sleep, targets
from queues.services.zero.idle_prometheus import INTERVAL, LONGEST_GAP, NoReading, PartialData

AT_ONCE = 8
# A run shares the leader's process, so it stops after this long. The next run carries on.
SECONDS = 4.0


def run() -> None:
    began, deadline = timezone.now(), time.monotonic() + SECONDS
    due = IdleRule.objects.filter(paused=False, look_at__lte=began).order_by("look_at")
    while time.monotonic() < deadline and (batch := list(due.all()[:AT_ONCE])):
        claim = timezone.now() + INTERVAL
        ours = [r for r in batch if IdleRule.objects.filter(pk=r.pk, look_at=r.look_at).update(look_at=claim)]
        with ThreadPoolExecutor(AT_ONCE, thread_name_prefix="idle") as pool:
            readings = list(pool.map(partial(_read, idle.current_address()), ours))
        for rule, (value, problem) in zip(ours, readings, strict=True):
            _take(rule, value, problem, claim)


def _read(url: str, rule: IdleRule) -> tuple[float | None, str]:
    """The number to act on, if there is one, and what went wrong, if anything did."""
    try:
        return (idle_prometheus.read(url, rule.query), "") if url else (None, idle.NO_ADDRESS)
    except PartialData as error:
        # Part of the data can show that there is traffic, but not that there is none.
        return error.value if error.value > rule.threshold else None, str(error)
    except NoReading as error:
        return None, str(error)


def _take(rule: IdleRule, value: float | None, problem: str, claim: datetime) -> None:
    now, workload = timezone.now(), Workload.objects.filter(key=rule.workload).first()
    if workload is None:
        value, problem = None, targets.GONE
    uid = workload.uid if workload else rule.workload_uid
    terms = rules.Terms(rule.threshold, timedelta(seconds=rule.idle_seconds), LONGEST_GAP)
    step = rules.step(rule.spell_of(uid), value, now, terms)
    if step.gap and not problem:
        problem = f"It went unchecked for {step.gap.total_seconds():.0f} s, so its idle period began again."
    # An edit, a person's wake or a later check moves `look_at`. This reading is then out of date, and is dropped.
    ours = IdleRule.objects.filter(pk=rule.pk, look_at=claim)
    noted = {"problem": problem, "problem_at": now} if problem else {}
    stored = ours.update(**step.spell._asdict(), workload_uid=uid, value=value, **noted)
    if not (stored and step.action and workload):
        return
    try:
        _act(rule, workload, step.action, f"{value:g}")
    except (Conflict, Unavailable, ValidationError) as error:
        ours.update(
            problem=f"It could not {step.action} the workload. {sleep.in_words(error)}", problem_at=now
        )
    else:
        ours.update(done=step.action)


def _act(rule: IdleRule, workload: Workload, action: str, value: str) -> None:
    saved = Sleep.objects.filter(uid=workload.uid).first()
    with sleep.scaling() as scaler:
        if action == SLEEP:
            note = f", by its idle rule: at or under {rule.threshold:g} for {rule.idle_seconds} s"
            sleep.put_to_sleep(
                scaler, workload, records.Cause(Why.IDLE, "", note), rule.method, rule.sleep_replicas
            )
        elif _may_wake(rule, saved):
            note = f", by its idle rule: {value} is above {rule.threshold:g}"
            replicas = rule.replicas or records.known_count(workload, saved) or 1
            sleep.wake_up(scaler, workload, records.Cause(Why.IDLE, "", note), replicas)


def _may_wake(rule: IdleRule, saved: Sleep | None) -> bool:
    """Traffic does not overrule a person or a schedule, and a rule that holds writes no count of its own accord."""
    return saved.why == Why.IDLE if saved and saved.asleep else rule.method == SleepMethod.SCALE
