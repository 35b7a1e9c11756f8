"""Holding and resuming a workload, a queue, a policy, a cluster or the federation, and the list of holds."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme

from dashboard.pages import zones
from dashboard.pages.forms import errors_on, posted, render_form, text
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from queues.core.names import key_of
from queues.core.objects.template import read_duration
from queues.models import Cluster, Hold
from queues.services import holds
from queues.services.access import Actor
from queues.services.edits import editing
from queues.services.queries import visible


class HoldForm(forms.Form):
    why = text("Why", "Shown to those whose work waits.", spellcheck="true")
    until = text("Ends", placeholder="never, or such as 2h")

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        about = f"After a time such as 2h, or at one such as 2030-01-31 18:00 ({zones.current()}). Empty for no end."
        self.fields["until"].help_text = about

    def clean_until(self) -> datetime | None:
        given: str = self.cleaned_data["until"]
        if not given:
            return None
        # A bare number could be an hour of the day, or any unit.
        if not given.isdigit() and (seconds := read_duration(given.replace(" ", ""))):
            return timezone.now() + timedelta(seconds=seconds)
        try:
            moment = datetime.fromisoformat(given.removesuffix("UTC").strip())
            zone = moment.tzinfo or (UTC if given.endswith("UTC") else zones.current())
            return moment.replace(tzinfo=zone).astimezone(UTC)
        except (ValueError, OverflowError) as error:
            expected = "Give a length such as 45m or 2h, or a time such as 2030-01-31 18:00."
            raise forms.ValidationError(expected) from error


class ReplacingForm(HoldForm):
    # The version of the hold that the page showed. No other hold is replaced.
    seen = forms.IntegerField(widget=forms.HiddenInput, required=False)


def _as_typed(moment: datetime) -> str:
    """As the form reads it. An hour that a clock change repeats needs its offset the second time."""
    shown = zones.local(moment)
    is_plain = shown.tzinfo == zones.current() and not shown.fold
    return f"{shown:%Y-%m-%d %H:%M:%S}".removesuffix(":00") + ("" if is_plain else f"{shown:%z}")


def hold_page(
    request: HttpRequest, actor: Actor, scope: str, target: str, back: str, name: str = ""
) -> HttpResponse:
    """The form that holds something. Posting `resume` lifts the hold."""
    holds.authorise(actor, scope, target)
    subject = f"the {scope} {name or target}".strip()
    if "resume" in request.POST:
        lifted = holds.resume(actor=actor, scope=scope, target=target)
        messages.success(request, f"Resumed {subject}." if lifted else f"There was no hold on {subject}.")
        if scope == Hold.Scope.QUEUE and (above := holds.above(target)):
            messages.warning(request, f"Its work still waits, as {above[0]} is held and is above it.")
        return redirect(back)
    held = Hold.objects.filter(scope=scope, target=target).first()
    until = held and held.until and _as_typed(held.until)
    form = ReplacingForm(posted(request), initial={"why": held.why, "until": until} if held else {})
    if form.is_valid():
        with errors_on(form), editing():
            held, seen = holds.on(scope, [target]).get(target), form.cleaned_data.pop("seen")
            replace = held is not None and held.version == seen
            holds.hold(actor=actor, scope=scope, target=target, replace=replace, **form.cleaned_data)
            return redirect(back)
    # The page now shows the hold that there is, so sending it replaces that one knowingly.
    form.initial["seen"] = held.version if held else ""
    form.data = {**dict(form.data.items()), "seen": form.initial["seen"]}
    context = {
        "title": f"Change the hold on {subject}" if held else f"Hold {subject}",
        "about": zones.with_local_ends(f"It is held {held.wording}")
        if held
        else "A hold stops new work and scale-ups. What runs is left alone.",
        "submit": "Replace the hold" if held else "Hold",
    }
    return render_form(request, "form_page.html", form, back=back, **context)


@page
def federation(request: HttpRequest, actor: Actor) -> HttpResponse:
    back = request.POST.get("back", "")
    is_ours = back.startswith("/") and url_has_allowed_host_and_scheme(back, None)
    return hold_page(request, actor, Hold.Scope.FEDERATION, "", back if is_ours else reverse("overview"))


@page
def queue(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    actor.queues().get(name=name)
    return hold_page(request, actor, Hold.Scope.QUEUE, name, reverse("queue", args=[name]))


@page
def policy(request: HttpRequest, actor: Actor, namespace: str, name: str) -> HttpResponse:
    back = reverse("policy", args=[namespace, name])
    return hold_page(request, actor, Hold.Scope.POLICY, f"{namespace}/{name}", back)


@page
def cluster(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    Cluster.objects.get(name=name)
    return hold_page(request, actor, Hold.Scope.CLUSTER, name, reverse("cluster", args=[name]))


@page
def workload(request: HttpRequest, actor: Actor, namespace: str, binding: str) -> HttpResponse:
    row = actor.workloads().get(key=key_of(namespace, binding))
    back = reverse("workload", args=[namespace, binding])
    return hold_page(request, actor, Hold.Scope.WORKLOAD, row.uid, back, row.key)


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = paged(request, visible.holds(actor))
    rows = [(row, actor.manages(vars(row)["home"])) for row in found.rows]
    return render(request, "holds.html", {"page": found, "rows": rows})


@page
def lift(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    """By the hold's id, as a deleted workload has no other address."""
    if request.method == "POST":
        row = visible.holds(actor).filter(pk=number).first()
        lifted = row and holds.resume(actor=actor, scope=row.scope, target=row.target)
        messages.success(request, "The hold is lifted." if lifted else "That hold was gone already.")
    return redirect("holds")
