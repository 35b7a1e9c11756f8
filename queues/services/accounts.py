"""Accounts, their passwords and their API tokens."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone
from knox.crypto import hash_token

from queues.models import Access, Queue, Role
from queues.models.tokens import Token
from queues.services import fields
from queues.services.access import COMMAND_LINE, RANKS, Actor, actor_for
from queues.services.edits import record

MAX_TOKENS = 1000
MAX_TOKEN_NAME = 100
MAX_TOKEN_DAYS = 3650
MAX_TOKEN_QUEUES = 1000
# It starts a token that has limits. Releases that know nothing of limits refuse such a token, as after a rollback.
LIMITED_PREFIX = "kq_"


@transaction.atomic
def ensure_account(name: str, *, admin: bool) -> User:
    """A new account has no password. `admin` promotes, and its absence never demotes."""
    name = _account_name(name)
    if (user := _account(name)) is None:
        user = User.objects.create_user(name)
        record(COMMAND_LINE, "account created", name)
    if not user.is_active:
        raise ValidationError({"name": f"The account {user.username} is disabled. An admin can enable it."})
    if admin and not (user.is_superuser and user.is_staff):
        user.is_superuser = user.is_staff = True
        user.save(update_fields=["is_superuser", "is_staff"])
        record(COMMAND_LINE, "account made admin", user.username)
    return user


@transaction.atomic
def set_password(name: str, password: str, *, admin: bool) -> User:
    """A password that is refused leaves no new account, and promotes no one."""
    user = ensure_account(name, admin=admin)
    replace_password(actor=COMMAND_LINE, user=user, password=password)
    return user


def replace_password(*, actor: Actor, user: User, password: str) -> None:
    """Set a password without asking for the old one. This ends the account's logins."""
    actor.require_admin("set the password of an account")
    if not password or not password.isprintable():
        raise ValidationError({"password": "Give a password, with no control characters in it."})
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise ValidationError({"password": error.messages}) from error
    user.set_password(password)
    user.save(update_fields=["password"])
    record(actor, "password set", user.username)


class Lifetime(fields.Duration):
    def to_internal_value(self, data: Any) -> Any:
        # A bare number is seconds elsewhere, but here it would more likely mean days.
        if str(data).strip().isdigit():
            raise ValidationError("Give the lifetime a unit, as in 12h or 90d.")
        return super().to_internal_value(data)


class TokenInput(fields.Input):
    name = fields.Note(
        MAX_TOKEN_NAME,
        f"Say what the token is for, in at most {MAX_TOKEN_NAME} characters.",
        allow_blank=False,
    )
    days = fields.Whole(1, MAX_TOKEN_DAYS, allow_null=True)
    lifetime = Lifetime(allow_null=True)
    role = fields.Choice(Role.values, f"A role is one of {', '.join(Role.values)}.", allow_blank=True)
    queues = fields.Words(r"[-\w.]{1,63}", "a queue's name", MAX_TOKEN_QUEUES)


def tokens_of(user: User) -> QuerySet[Token]:
    """Each has `name`, `created`, `expiry` (null for never) and `token_key`, which is how it starts."""
    rows: QuerySet[Token] = Token.objects.filter(user=user).order_by("-created")
    return rows


@transaction.atomic
def create_token(
    *,
    user: User,
    name: object,
    days: object = None,
    lifetime: object = None,
    role: object = "",
    queues: object = "",
) -> str:
    """The token itself, which cannot be shown again. With neither `days` nor `lifetime` it does not expire."""
    values = {"name": name, "days": days, "lifetime": lifetime, "role": role, "queues": queues}
    given = fields.clean(values, TokenInput)
    if tokens_of(user).count() >= MAX_TOKENS:
        raise ValidationError({"name": f"An account can have at most {MAX_TOKENS} tokens. Revoke some."})
    _check_limits(actor_for(user), given["role"], given["queues"])
    life = timedelta(days=given["days"] or 0, seconds=given["lifetime"] or 0)
    token, secret = Token.objects.create(
        user=user,
        name=given["name"],
        expiry=life or None,
        role=given["role"],
        queues=sorted(given["queues"]),
        prefix=LIMITED_PREFIX if given["role"] or given["queues"] else "",
    )
    record(Actor(user.username), "token created", "; ".join(filter(None, [token.name, token.limits])))
    return str(secret)


def _check_limits(owner: Actor, role: str, queues: Collection[str]) -> None:
    """A limit that asks for more than the account has would give less than was meant."""
    more = "An admin can change that on the Users page."
    if role and RANKS[role] > RANKS[owner.role]:
        raise ValidationError(
            {"role": f"The account {owner.name} is a {owner.role}, so its token cannot be more. {more}"}
        )
    if role == Role.ADMIN and queues:
        raise ValidationError(
            {"role": "An admin sees every queue. With queues, the role is manager or viewer."}
        )
    if unknown := set(queues).difference(
        owner.queues().filter(name__in=queues).values_list("name", flat=True)
    ):
        raise ValidationError(
            {"queues": f"There is no queue named {min(unknown)} that {owner.name} can see."}
        )
    if (role or owner.role) == Role.MANAGER and (
        others := [name for name in queues if not owner.manages(name)]
    ):
        raise ValidationError({"queues": f"The account {owner.name} does not manage {others[0]}. {more}"})


@transaction.atomic
def token_for_account(name: str, *, admin: bool, **limits: object) -> str:
    """For the command line. A new account is given the token's role and queues. A refusal leaves no new account."""
    is_new = _account(_account_name(name)) is None
    given = fields.clean(limits, TokenInput, partial=True)
    role, queues = given.get("role"), given.get("queues", [])
    user = ensure_account(name, admin=admin or (is_new and role == Role.ADMIN))
    if is_new and not user.is_superuser and (queues or role == Role.MANAGER):
        if not queues:
            raise ValidationError({"queues": "Name the queues that this manager acts on, with --queues."})
        access = Access.objects.create(user=user, role=role or Role.VIEWER, limited=True)
        access.queues.set(Queue.objects.filter(name__in=queues))
        record(
            COMMAND_LINE, "access changed", f"{user.username}: {access.role}; limited to {', '.join(queues)}"
        )
    return create_token(user=user, name="from the command line", **limits)


def find_token(secret: str) -> Token | None:
    """None if it is unknown or has expired. It has `confirmed`, as `groups_confirmed` gives it."""
    confirmed = Subquery(_sign_ins().filter(user=OuterRef("user"))[:1])
    rows = Token.objects.select_related("user").annotate(confirmed=confirmed)
    found: Token | None = rows.filter(digest=hash_token(secret)).first()
    if found:
        now = timezone.now()
        tokens_of(found.user).filter(expiry__lte=now).delete()
        if found.expiry and found.expiry <= now:
            return None
    return found


def groups_confirmed(user: User) -> datetime | None:
    """When the account last signed in through the provider. None for a local account."""
    found: datetime | None = _sign_ins().filter(user=user).first()
    return found


def _sign_ins() -> Any:
    return SocialAccount.objects.order_by("-last_login").values_list("last_login", flat=True)


def lapse_after(confirmed: datetime | None) -> datetime | None:
    """When an account's tokens stop working, unless its groups are confirmed again. None for never."""
    days = settings.OIDC_TOKEN_DAYS
    return confirmed + timedelta(days=days) if confirmed and days else None


@transaction.atomic
def revoke_token(*, user: User, token_key: str) -> bool:
    """Say whether the user had such a token."""
    token = tokens_of(user).filter(token_key=token_key).first() if token_key.isprintable() else None
    if token:
        token.delete()
        record(Actor(user.username), "token revoked", token.name)
    return token is not None


def _account(name: str) -> User | None:
    # Sign-in ignores case, so two names that differ only in it would be one account to the pages.
    return User.objects.filter(username=name).first() or User.objects.filter(username__iexact=name).first()


def _account_name(given: str) -> str:
    name = User.normalize_username(given.strip())
    try:
        User(username=name).clean_fields(exclude=["password"])
    except ValidationError as error:
        rule = "An account's name is 1 to 150 letters, digits, '@', '.', '+', '-' or '_'."
        raise ValidationError({"name": rule}) from error
    return name
