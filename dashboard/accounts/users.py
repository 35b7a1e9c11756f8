"""Giving accounts their roles."""

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction

from dashboard.accounts.groups import Grant
from queues.models import Access, Queue, Role
from queues.services.access import Actor
from queues.services.edits import record


def grant_of(user: User) -> Grant:
    """Makes no query if `access__queues` was prefetched."""
    if user.is_superuser or not hasattr(user, "access"):
        return Grant(Role.ADMIN if user.is_superuser else Role.VIEWER)
    access = user.access
    return Grant(access.role, frozenset(queue.name for queue in access.queues.all()), access.limited)


@transaction.atomic
def set_grant(*, actor: Actor, user: User, grant: Grant) -> None:
    """Queues that do not exist are left out."""
    actor.require_admin("change what an account may do")
    if user.username == actor.name and grant.role != Role.ADMIN:
        raise ValidationError({"role": "You cannot take away your own role. Another admin can."})
    queues = list(Queue.objects.filter(name__in=grant.queues))
    grant = grant._replace(queues=frozenset(queue.name for queue in queues))
    if grant == grant_of(user):
        return
    access, _ = Access.objects.update_or_create(
        user=user, defaults={"role": grant.role, "limited": grant.limited}
    )
    access.queues.set(queues)
    if grant.role != Role.ADMIN:
        user.is_superuser = user.is_staff = False
        user.save(update_fields=["is_superuser", "is_staff"])
    names = ", ".join(sorted(grant.queues)) or "no queue"
    record(actor, "access changed", f"{user.username}: {grant.role}; {'limited to ' * grant.limited}{names}")


@transaction.atomic
def set_active(*, actor: Actor, user: User, active: bool) -> None:
    actor.require_admin("disable or enable an account")
    if user.username == actor.name and not active:
        raise ValidationError({"active": "You cannot disable your own account. Another admin can."})
    if user.is_active != active:
        user.is_active = active
        user.save(update_fields=["is_active"])
        record(actor, "account enabled" if active else "account disabled", user.username)
