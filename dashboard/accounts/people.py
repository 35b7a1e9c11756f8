"""The Users pages, for admins."""

from typing import Any

from allauth.socialaccount.models import SocialAccount
from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from dashboard.accounts import users
from dashboard.accounts.groups import Grant
from dashboard.pages.forms import errors_on, posted, render_form, text
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from queues.api.framework.filters import MAX_TEXT
from queues.core.names import printable
from queues.models import Queue, Role
from queues.services import accounts, fields
from queues.services.access import Actor
from queues.services.edits import record
from queues.services.queues.batch import MAX_QUEUES


class UserForm(forms.Form):
    username = forms.CharField(label="Name", max_length=150, validators=[User.username_validator])
    role = forms.ChoiceField(
        choices=Role.choices,
        help_text="A viewer reads. A queue manager also acts on the workloads of the queues below. "
        "An admin does everything.",
    )
    queues = text("Queues", "Names, separated by commas or spaces.", rows=2)
    limited = forms.BooleanField(label="Show nothing of the other queues", required=False)
    active = forms.BooleanField(label="Can sign in and use API tokens", required=False, initial=True)
    password = forms.CharField(
        label="New password",
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Empty leaves it as it is. An account with no password cannot use the sign-in form.",
    )
    # `users.summary` of the account when the form was opened.
    opened = forms.CharField(required=False, widget=forms.HiddenInput)

    def clean_username(self) -> str:
        name: str = User.normalize_username(self.cleaned_data["username"])
        if "username" not in self.initial and User.objects.filter(username__iexact=name).exists():
            raise forms.ValidationError(f"There is already an account named {name}.")
        return name

    def clean_queues(self) -> frozenset[str]:
        given = self.cleaned_data["queues"]
        names = frozenset(fields.clean_one(fields.Words(r"[-\w.]{1,63}", "a queue", MAX_QUEUES), given))
        if unknown := names - set(Queue.objects.filter(name__in=names).values_list("name", flat=True)):
            raise forms.ValidationError(f"There is no queue named {', '.join(sorted(unknown)[:10])}.")
        if not names and self.cleaned_data.get("role") == Role.MANAGER:
            raise forms.ValidationError("Name the queues that this manager acts on.")
        return names

    def clean_limited(self) -> bool:
        if self.cleaned_data["limited"] and self.cleaned_data.get("role") == Role.ADMIN:
            raise forms.ValidationError("An admin sees every queue. Choose another role, or clear this.")
        return bool(self.cleaned_data["limited"])


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_admin("see the accounts")
    search = printable(request.GET.get("search", "").strip(), MAX_TEXT)
    rows = User.objects.filter(username__icontains=search).order_by("username").select_related("access")
    provided = Exists(SocialAccount.objects.filter(user=OuterRef("pk")))
    found = paged(request, rows.annotate(provided=provided).prefetch_related("access__queues"))
    listed = [(user, users.grant_of(user)) for user in found.rows]
    return render(request, "accounts/users.html", {"page": found, "accounts": listed})


@page
def edit(request: HttpRequest, actor: Actor, number: int | None = None) -> HttpResponse:
    actor.require_admin("change accounts")
    user = None if number is None else User.objects.get(pk=number)
    form = UserForm(posted(request), initial=_values(user) if user else {})
    form.fields["username"].disabled = user is not None
    if form.is_valid():
        with errors_on(form):
            _save(actor, user, form.cleaned_data)
            messages.success(request, f"Saved the account {form.cleaned_data['username']}.")
            return redirect("users")
        if user and form.non_field_errors():
            # The admin has now been told of the other change, so saving again may replace it.
            form.data = {**request.POST.dict(), "opened": form.initial["opened"]}
    provided = user and SocialAccount.objects.filter(user=user).exists()
    return render_form(
        request,
        "form_page.html",
        form,
        title=f"Account {user.username}" if user else "New account",
        about="The provider's groups set this account's role again at each sign-in." if provided else "",
        back=reverse("users"),
    )


def _values(user: User) -> dict[str, Any]:
    grant = users.grant_of(user)
    names = ", ".join(sorted(grant.queues))
    shown = {**grant._asdict(), "queues": names, "username": user.username, "active": user.is_active}
    return {**shown, "opened": users.summary(user)}


@transaction.atomic
def _save(actor: Actor, user: User | None, values: dict[str, Any]) -> None:
    if user is None:
        user = User.objects.create_user(values["username"])
        record(actor, "account created", user.username)
    else:
        user = users.lock_unchanged(user, values["opened"])
    users.set_grant(actor=actor, user=user, grant=Grant(*(values[name] for name in Grant._fields)))
    users.set_active(actor=actor, user=user, active=values["active"])
    if values["password"]:
        accounts.replace_password(actor=actor, user=user, password=values["password"])
