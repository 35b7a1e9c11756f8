"""Holding and resuming a queue, a policy or the federation, and the list of holds."""

from datetime import UTC, datetime, timedelta

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone

from dashboard.pages.forms import errors_on, posted, render_form, text
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from queues.core.objects.template import read_duration
from queues.models import Hold
from queues.services import holds
from queues.services.access import Actor
from queues.services.queries import visible


class HoldForm(forms.Form):
    why = text("Why", "Shown to those whose work waits.", spellcheck="true")
    until = text(
        "Ends", "After a time such as 2h, or at one such as 2030-01-31 18:00 (UTC). Empty for no end.",
        placeholder="never, or such as 2h",
    )  # fmt: skip

    def clean_until(self) -> datetime | None:
        given: str = self.cleaned_data["until"]
        if not given:
            return None
        # A bare number could be an hour of the day, or any unit.
        if not given.isdigit() and (seconds := read_duration(given.replace(" ", ""))):
            return timezone.now() + timedelta(seconds=seconds)
        try:
            moment = datetime.fromisoformat(given.removesuffix("UTC").strip())
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError) as error:
            expected = "Give a length such as 45m or 2h, or a time such as 2030-01-31 18:00."
            raise forms.ValidationError(expected) from error


def hold_page(request: HttpRequest, actor: Actor, scope: str, target: str, back: str) -> HttpResponse:
    """The form that holds something. Posting `resume` lifts the hold."""
    actor.require_admin(f"hold or resume a {scope}")
    subject = f"the {scope} {target}".strip()
    if "resume" in request.POST:
        lifted = holds.resume(actor=actor, scope=scope, target=target)
        messages.success(request, f"Resumed {subject}." if lifted else f"There was no hold on {subject}.")
        return redirect(back)
    held = Hold.objects.filter(scope=scope, target=target).first()
    initial = {"why": held.why, "until": held.until and f"{held.until:%Y-%m-%d %H:%M}"} if held else {}
    form = HoldForm(posted(request), initial=initial)
    if form.is_valid():
        with errors_on(form):
            holds.hold(actor=actor, scope=scope, target=target, **form.cleaned_data)
            return redirect(back)
    about = "A hold stops new work and scale-ups. What runs is left alone."
    return render_form(
        request, "form_page.html", form, title=f"Hold {subject}", about=about, submit="Hold", back=back
    )


@page
def federation(request: HttpRequest, actor: Actor) -> HttpResponse:
    return hold_page(request, actor, Hold.Scope.FEDERATION, "", reverse("overview"))


@page
def queue(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    actor.queues().get(name=name)
    return hold_page(request, actor, Hold.Scope.QUEUE, name, reverse("queue", args=[name]))


@page
def policy(request: HttpRequest, actor: Actor, namespace: str, name: str) -> HttpResponse:
    back = reverse("policy", args=[namespace, name])
    return hold_page(request, actor, Hold.Scope.POLICY, f"{namespace}/{name}", back)


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "holds.html", {"page": paged(request, visible.holds(actor))})
