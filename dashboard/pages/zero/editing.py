"""The form that makes, changes or deletes a schedule, an idle rule or a kind's rule."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from dashboard.pages.forms import errors_on, render_form
from queues.models import Workload
from queues.models.zero import IdleRule, Schedule
from queues.services.access import Actor
from queues.services.errors import Conflict, Unavailable
from queues.services.zero import stranded

NAMED = 3


def switch(label: str, help_text: str = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


def offer_to_wake(form: forms.Form, actor: Actor, owner: Schedule | IdleRule | None) -> str:
    """Add the box that wakes a schedule's or a rule's sleepers as it is paused. Returns them in words, if any."""
    rows = stranded.sleepers(actor, owner).order_by("key") if owner else Workload.objects.none()
    if not (owner and (count := rows.count())):
        return ""
    sleepers = ", ".join(rows.values_list("key", flat=True)[:NAMED])
    sleepers += f" and {count - NAMED:,} more" if count > NAMED else ""
    form.fields["wake_sleepers"] = switch(
        "If it is paused, wake what it put to sleep", f"That is {sleepers}."
    )
    form.initial["wake_sleepers"] = not owner.paused
    return sleepers


def editor(
    request: HttpRequest,
    form: forms.Form,
    *,
    save: Callable[[dict[str, Any]], object],
    delete: Callable[[], None] | None,
    back: str,
    **context: Any,
) -> HttpResponse:
    """`back` is the name of the list's route."""
    if delete and "delete" in request.POST:
        try:
            delete()
        except (Conflict, Unavailable) as error:
            messages.error(request, f"It was not deleted. {error}")
            return redirect(request.path)
        messages.success(request, "Deleted.")
        return redirect(back)
    if form.is_valid():
        values = dict(form.cleaned_data)
        if not values.get("paused"):
            values.pop("wake_sleepers", None)
        with errors_on(form):
            save(values)
            messages.success(request, "Saved.")
            return redirect(back)
    return render_form(request, "zero/form.html", form, back=back, deletable=bool(delete), **context)
