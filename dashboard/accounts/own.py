"""The pages where users manage their own API tokens and password."""

from typing import cast

from allauth.core import ratelimit
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from dashboard.pages.forms import errors_on, posted, render_form, text
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from queues.models import Role
from queues.services import accounts
from queues.services.access import Actor
from queues.services.edits import record
from queues.services.errors import Conflict

# Carries a new token across the redirect that follows the form. A session would put it in the database.
NEW_TOKEN = "new_token"
NEW_TOKEN_SECONDS = 60


class TokenForm(forms.Form):
    name = text("What it is for", placeholder="deploy pipeline")
    days = text("Days until it expires", "Empty for never.", inputmode="numeric")
    role = forms.ChoiceField(
        label="Limit it to a role", required=False, choices=[("", "Whatever mine is"), *Role.choices[:-1]]
    )
    queues = text(
        "Limit it to queues", "Names, separated by commas. It sees no others. Empty for all of yours."
    )


@page
def tokens(request: HttpRequest, actor: Actor) -> HttpResponse:
    user = cast(User, request.user)
    if key := request.POST.get("revoke"):
        if accounts.revoke_token(user=user, token_key=key):
            messages.success(request, "The token is revoked.")
        return redirect("tokens")
    form = TokenForm(posted(request), initial={"days": 90})
    if form.is_valid():
        with errors_on(form):
            secret = accounts.create_token(user=user, **form.cleaned_data)
            response = redirect("tokens")
            response.set_signed_cookie(
                NEW_TOKEN, secret, salt=actor.name, max_age=NEW_TOKEN_SECONDS, path=request.path,
                secure=settings.SESSION_COOKIE_SECURE, httponly=True, samesite="Strict",
            )  # fmt: skip
            return response
    new = request.get_signed_cookie(NEW_TOKEN, default="", salt=actor.name, max_age=NEW_TOKEN_SECONDS)
    listed = paged(request, accounts.tokens_of(user))
    lapse = accounts.lapse_after(accounts.groups_confirmed(user))
    lapsed = lapse and lapse <= timezone.now()
    shown = render_form(
        request, "accounts/tokens.html", form, secret=new, page=listed, lapse=lapse, lapsed=lapsed
    )
    shown.delete_cookie(NEW_TOKEN, path=request.path)
    return shown


@page
def password(request: HttpRequest, actor: Actor) -> HttpResponse:
    user = cast(User, request.user)
    if not user.has_usable_password():
        raise Conflict("This account has no password: it signs in through the provider.")
    # The form checks the old password, so it needs a limit on attempts, as sign-in has.
    refusal: HttpResponse | None = ratelimit.consume_or_429(request, action="change_password")
    if refusal:
        return refusal
    form = PasswordChangeForm(user, posted(request))
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        record(actor, "password set", actor.name)
        messages.success(request, "Your password is changed, and your other logins have ended.")
        return redirect("overview")
    return render_form(request, "form_page.html", form, title="Change your password", submit="Change it")
