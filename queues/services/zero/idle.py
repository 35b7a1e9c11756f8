"""Making and changing idle rules, and Prometheus's address. `idle_run` checks the rules."""

import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from rest_framework import serializers
from urllib3.util import parse_url

from queues.core.objects.template import read_duration
from queues.models.zero import IdleRule, Prometheus, SleepMethod
from queues.services import fields
from queues.services.access import Actor
from queues.services.edits import record
from queues.services.errors import Conflict, Unavailable
from queues.services.zero import idle_prometheus, sleep, stranded, targets
from queues.services.zero.idle_prometheus import LONGEST_GAP, BadQuery, NoAnswer, NoReading

MOST = 1000
MAX_QUERY = 4000
LONGEST_IDLE = 30 * 86400
NO_ADDRESS = "No Prometheus address is set. An admin can set one."
_NO_PASSWORD = "Leave the password out. KQ_PROMETHEUS_TOKEN_FILE can name a bearer token."
_BAD_ADDRESS = "Give an http or https address with no query, such as http://prometheus.monitoring:9090."
_OWN_COUNT = "This is the count to wake to. After a hold a workload wakes to its own, so leave this out."
STATES = ("new", "busy", "idle", "error", "unchecked", "paused")


class Shown(NamedTuple):
    # One of STATES.
    state: str
    editable: bool


class Threshold(fields.Rule, serializers.FloatField):
    cause = "Give a number, such as 0 or 0.5."

    def to_internal_value(self, data: Any) -> float:
        number = float(super().to_internal_value(str(data)))
        return number if math.isfinite(number) else self.fail("invalid")


class Period(fields.Rule, serializers.IntegerField):
    cause = "Give seconds, or a length such as 15m or 2h, from 1 second to 30 days."

    def to_internal_value(self, data: Any) -> int:
        seconds = read_duration(str(data).replace(" ", "")[:100]) or 0
        return math.ceil(seconds) if 1 <= seconds <= LONGEST_IDLE else self.fail("invalid")


class IdleRuleInput(fields.Input):
    workload = targets.name("As namespace/binding.")
    query = fields.Text(
        r"[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]+",
        f"Give a PromQL query of up to {MAX_QUERY} characters, with no control characters.",
        max_length=MAX_QUERY,
        help_text="PromQL that gives one number.",
    )
    threshold = Threshold(required=False, help_text="At or under it is idle. 0 if not given.")
    idle_seconds = Period(required=False, min_value=1, max_value=LONGEST_IDLE)
    replicas = fields.Whole(
        1, required=False, allow_null=True, help_text="To wake to. Null is the count it had, or 1."
    )
    method = sleep.method_field()
    sleep_replicas = sleep.replicas_field()
    paused = fields.Switch(required=False)
    wake_sleepers = stranded.wake_switch()

    def validate_query(self, query: str) -> str:
        return re.sub(r"\r\n?", "\n", query)


STORED = ("workload", "query", "threshold", "idle_seconds", "replicas", "method", "sleep_replicas", "paused")


def every(actor: Actor) -> QuerySet[IdleRule]:
    rows = IdleRule.objects.all()
    return rows.filter(workload__in=actor.workloads().values("key")) if actor.limited else rows


def show(actor: Actor, rows: Collection[IdleRule]) -> dict[int, Shown]:
    homes = targets.homes([row.workload for row in rows])
    return {row.pk: Shown(_state(row), actor.manages(homes.get(row.workload, ""))) for row in rows}


def _state(rule: IdleRule) -> str:
    if rule.paused:
        return "paused"
    if timezone.now() - (rule.checked_at or rule.look_at) > LONGEST_GAP:
        return "unchecked"
    if rule.checked_at is None:
        return "new"
    return "error" if rule.value is None else "busy" if rule.value > rule.threshold else "idle"


def save(
    *, actor: Actor, values: Mapping[str, Any], rule: IdleRule | None = None, checked: bool = False
) -> IdleRule:
    """A new query is put to Prometheus first. Any change starts the idle period again.

    With `checked`, the caller is an admin who has tried the query and looked for the workload, which need not exist.
    """
    require_manager(actor, rule)
    was = {name: getattr(rule or IdleRule(), name) for name in STORED}
    new = fields.clean(was | dict(values), IdleRuleInput)
    wake_sleepers = new.pop("wake_sleepers", False)
    _check_wake_count(new)
    if not checked and (new["workload"], new["method"]) != (was["workload"], was["method"]):
        workload = targets.find(actor, new["workload"], "workload")
        actor.require_manager(workload.home, "give a workload an idle rule")
        targets.require_method(workload, new["method"], "workload")
        new["workload"] = workload.key
    if not checked and new["query"] != was["query"]:
        try_query(actor, new["query"])
    if rule and wake_sleepers:
        stranded.wake_sleepers(actor, rule)
    return rule if rule and new == was else _store(actor, new, rule)


def _check_wake_count(values: Mapping[str, Any]) -> None:
    if values["replicas"] is None:
        return
    if values["method"] == SleepMethod.HOLD:
        raise ValidationError({"replicas": _OWN_COUNT})
    if values["replicas"] <= (kept := values["sleep_replicas"]):
        raise ValidationError({"replicas": f"It must wake to more than the {kept} that it sleeps down to."})


def try_query(actor: Actor, query: str) -> None:
    _require_unlimited(actor)
    if not (url := current_address()):
        raise Conflict(NO_ADDRESS)
    # An empty result is no reason to refuse: a workload at zero often has no series yet.
    with suppress(NoReading):
        try:
            idle_prometheus.read(url, query)
        except BadQuery as error:
            raise ValidationError({"query": str(error)}) from error
        except NoAnswer as error:
            raise Unavailable(f"The query could not be checked, so nothing was saved. {error}") from error


def _store(actor: Actor, values: dict[str, Any], rule: IdleRule | None) -> IdleRule:
    if not rule and IdleRule.objects.count() >= MOST:
        raise ValidationError({"workload": f"There are {MOST} idle rules already, which is the most."})
    # A new object, so that readings taken under the old query and threshold are forgotten.
    fresh = IdleRule(pk=rule.pk if rule else None, **values)
    try:
        with transaction.atomic():
            fresh.save()
            _record(actor, "idle rule saved", fresh)
    except IntegrityError as error:
        raise ValidationError({"workload": f"{fresh.workload} has an idle rule already."}) from error
    return fresh


def delete(*, actor: Actor, rule: IdleRule, wake_sleepers: bool = False) -> None:
    """Without `wake_sleepers`, a workload that it put to sleep stays asleep, with its count."""
    require_manager(actor, rule)
    if wake_sleepers:
        stranded.wake_sleepers(actor, rule)
    with transaction.atomic():
        _record(actor, "idle rule deleted", rule)
        rule.delete()


def require_manager(actor: Actor, rule: IdleRule | None) -> None:
    """None is one that is yet to be made."""
    if rule:
        targets.require_manager(actor, _home(rule), "change this idle rule")
    else:
        targets.require_some_queue(actor, "make an idle rule")
        _require_unlimited(actor)


def _require_unlimited(actor: Actor) -> None:
    if actor.limited:
        raise PermissionDenied("A query can read any queue's metrics, so a limited account cannot write one.")


def _home(rule: IdleRule) -> str:
    return targets.homes([rule.workload]).get(rule.workload, "")


def _record(actor: Actor, action: str, rule: IdleRule) -> None:
    terms = f"sleeps after {rule.idle_seconds} s at or under {rule.threshold:g}"
    terms += f"; by {rule.method}, to {rule.sleep_replicas}{'; paused' * rule.paused}"
    record(actor, action, f"{terms}: {rule.query}", queue=_home(rule), workload=rule.workload)


def current_address() -> str:
    return Prometheus.objects.values_list("url", flat=True).first() or ""


def address(actor: Actor) -> str:
    actor.require_admin("see or set Prometheus's address")
    return current_address()


def set_address(*, actor: Actor, url: object) -> None:
    """It must answer a query. Empty takes the address away, and every rule then says so."""
    was, new = address(actor), _url(url)
    if new:
        try:
            idle_prometheus.read(new, "vector(1)")
        except NoReading as error:
            raise ValidationError({"url": str(error)}) from error
    if new == was:
        return
    with transaction.atomic():
        Prometheus.objects.update_or_create(pk=1, defaults={"url": new})
        IdleRule.objects.update(idle_since=None, look_at=timezone.now())
        record(actor, "prometheus set" if new else "prometheus removed")


def _url(value: object) -> str:
    text: str = fields.clean_one(fields.Note(), value, "url").rstrip("/").removesuffix("/api/v1/query")
    with suppress(ValueError):
        parts = parse_url(text)
        if parts.auth:
            raise ValidationError({"url": _NO_PASSWORD})
        plain = re.fullmatch(r"[!-~]+", text) and not re.search(r"[?#]", text)
        if not text or (plain and parts.scheme in ("http", "https") and parts.host):
            return text
    raise ValidationError({"url": _BAD_ADDRESS})
