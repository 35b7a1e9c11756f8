"""Holds. A hold stops growth, and never touches what runs."""

import re
from collections.abc import Collection

from django.core.exceptions import ValidationError
from django.db.models import F
from django.utils import timezone

from queues.core import names
from queues.core.admission.reasons import Reason
from queues.models import Federation, Hold, Policy, Queue, Workload
from queues.services import fields
from queues.services.access import WORKER, Actor
from queues.services.edits import editing, record
from queues.services.errors import Conflict

_ANNOTATED = f"This hold comes from the annotation {names.HOLD}. Remove that in Karmada."
_POLICY = re.compile(r"(-|[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)/[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")


class HoldInput(fields.Input):
    why = fields.Note(required=False)
    until = fields.Moment(required=False, allow_null=True, help_text="When it lifts by itself.")


def on(scope: str, targets: Collection[str]) -> dict[str, Hold]:
    """The holds on these targets, by target."""
    return {row.target: row for row in Hold.objects.filter(scope=scope, target__in=targets)}


def hold(*, actor: Actor, scope: str, target: str = "", why: object = "", until: object = None) -> Hold:
    """Hold, or change the hold that there is. `target` is as in `Hold`; a policy need not exist yet."""
    given = fields.clean({"why": why, "until": until}, HoldInput)
    if given["until"] and given["until"] <= timezone.now():
        raise ValidationError({"until": "Give a time in the future, or none."})
    with editing():
        subject = _authorise(actor, scope, target)
        values = {**given, "who": actor.name or "Karmada Queues", "since": timezone.now()}
        row, _ = Hold.objects.update_or_create(scope=scope, target=target, defaults=values)
        _changed(actor, "held", row, subject)
    return row


def resume(*, actor: Actor, scope: str, target: str = "") -> bool:
    """Lift the hold, and say whether there was one."""
    with editing():
        subject = _authorise(actor, scope, target)
        if row := Hold.objects.filter(scope=scope, target=target).first():
            row.delete()
            _changed(actor, "resumed", row, subject)
        elif scope == Hold.Scope.POLICY and Policy.objects.filter(key=target, held_by_annotation=True):
            raise Conflict(_ANNOTATED)
    return row is not None


def resume_workload(*, actor: Actor, workload: Workload) -> None:
    lifted = resume(actor=actor, scope=Hold.Scope.WORKLOAD, target=workload.uid)
    if (
        not lifted
        and workload.reason == Reason.WORKLOAD_HELD
        and workload.detail.startswith("by its annotation")
    ):
        raise Conflict(_ANNOTATED)


def set_held(*, actor: Actor, scope: str, target: str, held: bool) -> None:
    """For the plain field `held`, which leaves the who, why and end of an existing hold as they are."""
    if not held:
        resume(actor=actor, scope=scope, target=target)
    elif not Hold.objects.filter(scope=scope, target=target).exists():
        hold(actor=actor, scope=scope, target=target)


def expire() -> None:
    """Lift the holds whose end has come."""
    with editing():
        for row in Hold.objects.filter(until__lte=timezone.now()):
            row.delete()
            _changed(WORKER, "hold ended", row, _subject(row.scope, row.target))


def _authorise(actor: Actor, scope: str, target: str) -> dict[str, str]:
    if scope == Hold.Scope.POLICY and not _POLICY.fullmatch(target):
        raise ValidationError({"policy": "Name a policy as namespace/name, or -/name for a cluster policy."})
    if scope == Hold.Scope.QUEUE:
        Queue.objects.get(name=target)
    subject = _subject(scope, target)
    if scope == Hold.Scope.WORKLOAD:
        actor.require_manager(subject.get("queue", ""), "hold or resume this workload")
    else:
        actor.require_admin(f"hold or resume a {scope}")
    return subject


def _subject(scope: str, target: str) -> dict[str, str]:
    """Where the event about this hold is filed."""
    if scope == Hold.Scope.WORKLOAD and (workload := Workload.objects.filter(uid=target).first()):
        return {"queue": workload.home, "workload": workload.key}
    return {"queue": target} if scope == Hold.Scope.QUEUE else {}


def _changed(actor: Actor, action: str, row: Hold, subject: dict[str, str]) -> None:
    what = "" if subject else f"{row}, "
    record(actor, action, f"{what}{'' if action == 'held' else 'had been '}held {row.wording}", **subject)
    # A form that was opened before this must not save the old value of `held` over it.
    if row.scope == Hold.Scope.QUEUE:
        Queue.objects.filter(name=row.target).update(version=F("version") + 1)
    elif row.scope == Hold.Scope.FEDERATION:
        Federation.objects.update(version=F("version") + 1)
