"""The list of destinations, their form, and the test button."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from dashboard.pages.forms import posted, text
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from dashboard.pages.zero.editing import editor, switch
from queues.core.admission.messages import duration
from queues.core.notices import Topic
from queues.core.quota import hierarchy
from queues.models import Queue
from queues.models.notifications import Destination
from queues.services.access import Actor
from queues.services.notifications import destinations
from queues.services.queries import lineage

TONES = {"working": "good", "failing": "bad"}
EVENTS = {
    Topic.FAILED: "Failed: a job ended in failure",
    Topic.STUCK: "Stuck: work cannot start or stop until someone acts",
    Topic.GUARANTEE_NOT_MET: "Guarantee not met: work within it has waited ten minutes",
    Topic.TIME_LIMIT_NEAR: "Time limit near: a job will soon be stopped",
    Topic.PREEMPTED: "Preempted: work was stopped or shrunk for other work",
    Topic.RELEASED: "Released after a long wait",
    Topic.FINISHED: "Finished: a job succeeded",
}


class DestinationForm(forms.Form):
    queue = forms.CharField(help_text="It also covers every queue below this one.", required=False)
    name = text("Name", "Shown in place of the address, such as team chat.")
    address = forms.CharField(
        help_text="A webhook's address, from Slack, Teams or a server of yours; or an Apprise URL, such as "
        "mailtos://user:password@example.com?to=team@example.com. It is never shown again, even after an error.",
        required=False,
        # Plain text while it is typed, but like a password never sent back.
        widget=forms.PasswordInput({"type": "text", "autocomplete": "off", "spellcheck": "false"}),
    )
    events = forms.MultipleChoiceField(
        choices=list(EVENTS.items()), required=False, widget=forms.CheckboxSelectMultiple
    )
    long_wait_seconds = text("A long wait", "Such as 10m or 2h. With 0, every release is told.")
    paused = switch("Paused", "Nothing is sent, or kept for later.")


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    queue, problems = request.GET.get("queue", ""), request.GET.get("show") == "problems"
    rows = destinations.failing(actor) if problems else destinations.every(actor)
    if queue:
        rows = rows.filter(queue__in=hierarchy.lineage(Queue.parents(), actor.queues().get(name=queue).name))
    found = paged(request, rows)
    context = {
        "page": found,
        "queue": queue,
        "problems": problems,
        "rows": [_shown(row) for row in found.rows],
    }
    return render(request, "notifications/list.html", context)


def _shown(row: Destination) -> dict[str, Any]:
    after = f" after {duration(row.long_wait_seconds)}" if row.long_wait_seconds else ""
    state = destinations.state(row)
    return {
        "destination": row,
        "events": [Topic(each).words + after * (each == Topic.RELEASED) for each in row.events],
        "state": state,
        "tone": TONES.get(state, ""),
        "unsent": destinations.unsent(row),
    }


@sensitive_post_parameters("address")
@page
def edit(request: HttpRequest, actor: Actor, number: int | None = None) -> HttpResponse:
    row = None if number is None else destinations.every(actor).get(pk=number)
    destinations.require_admin(actor)
    shown = row or Destination(queue=request.GET.get("queue", ""), events=destinations.USUAL_EVENTS)
    initial = {name: getattr(shown, name) for name in destinations.SETTINGS}
    initial["long_wait_seconds"] = duration(shown.long_wait_seconds) if shown.long_wait_seconds else "0"
    form = DestinationForm(posted(request), initial=initial)
    form.fields["queue"].widget = forms.Select(
        choices=[(n, n) for n in lineage.in_tree_order(actor.queues())]
    )
    if row:
        form.fields["address"].widget.attrs["placeholder"] = (
            f"Leave empty to keep its address ({row.service})"
        )
    return editor(
        request,
        form,
        save=lambda values: destinations.save(actor=actor, values=values, destination=row),
        delete=(lambda: destinations.delete(actor=actor, destination=row)) if row else None,
        back="notifications",
        title="Edit the destination" if row else "New destination",
        about="It is told of what happens in a queue. What happens close together comes as one message.",
    )


@page
def test(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    row = destinations.every(actor).get(pk=number)
    if request.method != "POST":
        return redirect("notifications")
    if problem := destinations.send_test(actor=actor, destination=row):
        messages.error(request, f"The test did not reach {row.name}. {problem}")
    else:
        messages.success(request, f"A test message was delivered to {row.name}.")
    return redirect("notifications")
