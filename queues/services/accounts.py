"""Accounts, their passwords and their API tokens."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from queues.models.tokens import Token
from queues.services import fields
from queues.services.access import COMMAND_LINE, Actor
from queues.services.edits import record

MAX_TOKENS = 1000
MAX_TOKEN_NAME = 100
MAX_TOKEN_DAYS = 3650


@transaction.atomic
def ensure_account(name: str, *, admin: bool) -> User:
    """A new account has no password. `admin` promotes, and its absence never demotes."""
    name = _account_name(name)
    # Sign-in ignores case, so two names that differ only in it would be one account to the pages.
    user = User.objects.filter(username=name).first() or User.objects.filter(username__iexact=name).first()
    if user is None:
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


class TokenInput(fields.Input):
    name = fields.Note(
        MAX_TOKEN_NAME,
        f"Say what the token is for, in at most {MAX_TOKEN_NAME} characters.",
        allow_blank=False,
    )
    days = fields.Whole(1, MAX_TOKEN_DAYS, allow_null=True)


def tokens_of(user: User) -> QuerySet[Token]:
    """Each has `name`, `created`, `expiry` (null for never) and `token_key`, which is how it starts."""
    rows: QuerySet[Token] = Token.objects.filter(user=user).order_by("-created")
    return rows


@transaction.atomic
def create_token(*, user: User, name: object, days: object = None) -> str:
    """The token itself, which cannot be shown again. With no `days` it does not expire."""
    given = fields.clean({"name": name, "days": days}, TokenInput)
    if tokens_of(user).count() >= MAX_TOKENS:
        raise ValidationError({"name": f"An account can have at most {MAX_TOKENS} tokens. Revoke some."})
    life = timedelta(days=given["days"]) if given["days"] else None
    _, secret = Token.objects.create(user=user, name=given["name"], expiry=life)
    record(Actor(user.username), "token created", given["name"])
    return str(secret)


@transaction.atomic
def revoke_token(*, user: User, token_key: str) -> bool:
    """Say whether the user had such a token."""
    token = tokens_of(user).filter(token_key=token_key).first() if token_key.isalnum() else None
    if token:
        token.delete()
        record(Actor(user.username), "token revoked", token.name)
    return token is not None


def _account_name(given: str) -> str:
    name = User.normalize_username(given.strip())
    try:
        User(username=name).clean_fields(exclude=["password"])
    except ValidationError as error:
        rule = "An account's name is 1 to 150 letters, digits, '@', '.', '+', '-' or '_'."
        raise ValidationError({"name": rule}) from error
    return name
