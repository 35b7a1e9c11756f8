"""Changing an account's role, and disabling or enabling it."""

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from dashboard.accounts.groups import Grant
from queues.models import Access, Queue, Role
from queues.services.access import Actor
from queues.services.edits import record
from queues.services.errors import Conflict


def grant_of(user: User) -> Grant:
    """The account's role and queues. Makes no query if `access__queues` was prefetched."""
    if user.is_superuser or not hasattr(user, "access"):
        return Grant(Role.ADMIN if user.is_superuser else Role.VIEWER)
    access = user.access
    return Grant(access.role, frozenset(queue.name for queue in access.queues.all()), access.limited)


def summary(user: User) -> str:
    """All that an admin's form sets, but for the password, in words."""
    return f"{'enabled' if user.is_active else 'disabled'}; {_wording(grant_of(user))}"


def lock_unchanged(user: User, opened: str) -> User:
    """Read the account again and lock it. Refuses if its `summary` is no longer `opened`."""
    user = User.objects.select_for_update().get(pk=user.pk)
    if opened and opened != (now := summary(user)):
        raise Conflict(
            f"Someone else changed this account after you opened it, from ({opened}) to ({now}). "
            "Nothing was saved. Saving again replaces their change."
        )
    return user


@transaction.atomic
def set_grant(*, actor: Actor, user: User, grant: Grant) -> None:
    """Set the account's role and queues. Names of queues that do not exist are ignored."""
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
    record(actor, "access changed", f"{user.username}: {_wording(grant)}")


@transaction.atomic
def set_active(*, actor: Actor, user: User, active: bool) -> None:
    actor.require_admin("disable or enable an account")
    if user.username == actor.name and not active:
        raise ValidationError({"active": "You cannot disable your own account. Another admin can."})
    if user.is_active != active:
        user.is_active = active
        user.save(update_fields=["is_active"])
        # Django only ignores the sessions of a disabled account, and would accept them again later.
        _end_logins(user)
        record(actor, "account enabled" if active else "account disabled", user.username)


def _end_logins(user: User) -> None:
    sessions = Session.objects.filter(expire_date__gt=timezone.now())
    for session in [
        each for each in sessions.iterator() if each.get_decoded().get(SESSION_KEY) == str(user.pk)
    ]:
        session.delete()


def _wording(grant: Grant) -> str:
    names = ", ".join(sorted(grant.queues)) or "no queue"
    return f"{grant.role}; {'limited to ' * grant.limited}{names}"
