"""Holds. A hold stops growth, and never touches what runs."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import F
from django.utils import timezone

from queues.core import names
from queues.core.quota import hierarchy
from queues.models import Cluster, Federation, Hold, Policy, Queue, Workload
from queues.services import fields
from queues.services.access import WORKER, Actor
from queues.services.edits import editing, record, record_of_queues
from queues.services.errors import Conflict

_ANNOTATED = f"This hold comes from the annotation {names.HOLD}. Remove that in Karmada."
_POLICY = re.compile(r"(-|[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)/[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")


class HoldInput(fields.Input):
    why = fields.Note(required=False)
    until = fields.Moment(required=False, allow_null=True, help_text="When it lifts by itself.")
    replace = fields.Switch(
        required=False,
        allow_null=True,
        write_only=True,
        help_text="Whether to replace a hold that is there. If left out: yes, unless that shortens another's.",
    )


def on(scope: str, targets: Collection[str]) -> dict[str, Hold]:
    """The holds on these targets, by target."""
    return {row.target: row for row in Hold.objects.filter(scope=scope, target__in=targets)}


def above(queue: str) -> list[str]:
    """The ancestors of this queue that are held, the nearest first."""
    ancestors = hierarchy.lineage(Queue.parents(), queue)[1:]
    held = on(Hold.Scope.QUEUE, ancestors)
    return [name for name in ancestors if name in held]


def hold(
    *,
    actor: Actor,
    scope: str,
    target: str = "",
    why: object = "",
    until: object = None,
    replace: object = None,
) -> Hold:
    """Hold, or replace the hold as `HoldInput` says. `target` is as in `Hold`; a policy need not exist yet."""
    given = fields.clean({"why": why, "until": until, "replace": replace}, HoldInput)
    if given["until"] and given["until"] <= timezone.now():
        raise ValidationError({"until": "Give a time in the future, or none."})
    with _editing(actor, scope, target) as subject:
        row = Hold(scope=scope, target=target, who=_who(actor))
        row.why, row.until = given["why"], given["until"]
        if scope == Hold.Scope.WORKLOAD:
            row.workload, row.queue = subject.get("workload", ""), subject.get("queue", "")
        if old := on(scope, [target]).get(target):
            row.pk, row.replaced = old.pk, _replacing(old, row, given["replace"])
        row.save()
        _changed(actor, "held", row, subject)
    return row


def _replacing(old: Hold, new: Hold, allowed: bool | None) -> str:
    """Refuse `new`, or say what it takes the place of."""
    if _ends_by(old, new.since):
        return ""
    if allowed is False:
        raise Conflict(f"It is already held {old.wording} (that hold is kept).")
    if allowed is None and old.who != new.who and new.until and not _ends_by(old, new.until):
        raise Conflict(f'It is held for longer {old.wording} (send "replace": true to shorten that hold).')
    return old.replaced if old.wording == new.wording else old.wording


def _ends_by(row: Hold, moment: datetime) -> bool:
    return row.until is not None and row.until <= moment


def resume(*, actor: Actor, scope: str, target: str = "") -> bool:
    """Lift the hold, and say whether there was one."""
    with _editing(actor, scope, target) as subject:
        if row := Hold.objects.filter(scope=scope, target=target).first():
            row.delete()
            _changed(actor, "resumed", row, subject)
        elif scope == Hold.Scope.POLICY and Policy.objects.filter(key=target, held_by_annotation=True):
            raise Conflict(_ANNOTATED)
    return row is not None


def resume_workload(*, actor: Actor, workload: Workload) -> bool | str:
    """Lift its hold, and say whether it had one. Returns a warning if its annotation still holds it."""
    lifted = resume(actor=actor, scope=Hold.Scope.WORKLOAD, target=workload.uid)
    if workload.held_by_annotation and not lifted:
        raise Conflict(_ANNOTATED)
    return f"Its annotation {names.HOLD} still holds it." if workload.held_by_annotation else lifted


def set_held(*, actor: Actor, scope: str, target: str, held: bool) -> None:
    """For the plain field `held`, which leaves the who, why and end of an existing hold as they are."""
    if not held:
        resume(actor=actor, scope=scope, target=target)
    elif not Hold.objects.filter(scope=scope, target=target).exists():
        hold(actor=actor, scope=scope, target=target)


def set_queues_held(*, actor: Actor, wanted: Mapping[str, bool]) -> None:
    """`set_held` for many queues that exist, by name."""
    actor.require_admin("hold or resume a queue")
    with editing():
        standing = {row.target: row for row in Hold.objects.filter(scope=Hold.Scope.QUEUE)}
        lifted = [row for name, row in standing.items() if not wanted.get(name, True)]
        new = [
            Hold(scope=Hold.Scope.QUEUE, target=name, who=_who(actor))
            for name, held in wanted.items()
            if held and name not in standing
        ]
        Hold.objects.bulk_create(new)
        Hold.objects.filter(pk__in=[row.pk for row in lifted]).delete()
        for action, rows in (("held", new), ("resumed", lifted)):
            record_of_queues(actor, ((row.target, action, _told(action, row)) for row in rows))
        Queue.objects.filter(name__in=[row.target for row in new + lifted]).update(version=F("version") + 1)


def expire() -> None:
    """Lift the holds whose end has come."""
    with editing():
        for row in Hold.objects.filter(until__lte=timezone.now()):
            _changed(WORKER, "hold ended", row, _subject(row.scope, row.target))
            row.delete()


@contextmanager
def _editing(actor: Actor, scope: str, target: str) -> Iterator[dict[str, str]]:
    if actor.tenant:
        # This asks Karmada, which must not keep other edits waiting. The tenant remembers the answer.
        authorise(actor, scope, target)
    with editing():
        yield authorise(actor, scope, target)


def authorise(actor: Actor, scope: str, target: str) -> dict[str, str]:
    """Refuse an actor who may not hold or resume this. Returns where its events are filed."""
    if scope == Hold.Scope.POLICY and not _POLICY.fullmatch(target):
        raise ValidationError({"policy": "Name a policy as namespace/name, or -/name for a cluster policy."})
    if scope == Hold.Scope.QUEUE:
        Queue.objects.get(name=target)
    # A hold outlives its cluster, in case that joins again, and can still be lifted.
    if scope == Hold.Scope.CLUSTER and not on(scope, [target]):
        Cluster.objects.get(name=target)
    subject = _subject(scope, target)
    if scope == Hold.Scope.WORKLOAD and actor.tenant:
        _authorise_tenant(actor, target)
    elif scope == Hold.Scope.WORKLOAD and subject.get("queue"):
        actor.require_manager(subject["queue"], "hold or resume this workload")
    else:
        actor.require_admin(f"hold or resume a {scope}")
    return subject


def _authorise_tenant(actor: Actor, uid: str) -> None:
    """A tenant cannot replace another's hold either, as it would then be theirs to lift."""
    actor.require_operator(Workload.objects.filter(uid=uid)[:1].get(), "hold or resume it")
    old = on(Hold.Scope.WORKLOAD, [uid]).get(uid)
    if old and old.who != actor.name and not _ends_by(old, timezone.now()):
        raise PermissionDenied(
            f"It is held {old.wording} (only they, a queue manager or an admin can change that)."
        )


def _subject(scope: str, target: str) -> dict[str, str]:
    """Where the event about this hold is filed."""
    if scope == Hold.Scope.WORKLOAD:
        if workload := Workload.objects.filter(uid=target).first():
            return {"queue": workload.home, "workload": workload.key, "uid": target}
        if (row := on(scope, [target]).get(target)) and row.workload:
            return {"queue": row.queue, "workload": row.workload, "uid": target}
    return {"queue": target} if scope == Hold.Scope.QUEUE else {}


def _who(actor: Actor) -> str:
    return actor.name or "Karmada Queues"


def _told(action: str, row: Hold) -> str:
    if action != "held":
        return f"had been held {row.wording}"
    return f"held {row.wording}" + (f" (in place of a hold {row.replaced})" if row.replaced else "")


def _changed(actor: Actor, action: str, row: Hold, subject: dict[str, str]) -> None:
    record(actor, action, ("" if subject else f"{row}, ") + _told(action, row), **subject)
    # A form that was opened before this must not save the old value of `held` over it.
    if row.scope == Hold.Scope.QUEUE:
        Queue.objects.filter(name=row.target).update(version=F("version") + 1)
    elif row.scope == Hold.Scope.FEDERATION:
        Federation.objects.update(version=F("version") + 1)
