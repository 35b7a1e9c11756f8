"""The form that deletes a queue, with a preview of what follows."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dashboard.pages import what_if
from dashboard.pages.confirming import confirmed
from dashboard.pages.forms import errors_on, posted, render_form
from dashboard.pages.frame import page
from queues.models import Hold, Queue
from queues.services import holds
from queues.services.access import Actor
from queues.services.queues import definitions


class DeleteForm(forms.Form):
    move_to = forms.CharField(
        label="Move its work to",
        help_text="The queue that takes its workloads and their charge.",
        required=False,
        widget=forms.Select,
    )
    move_namespaces = forms.BooleanField(label="Its namespaces go there too", required=False, initial=True)
    move_hold = forms.BooleanField(label="Its hold goes there too", required=False, initial=True)

    def __init__(self, queue: Queue, data: Any = None) -> None:
        super().__init__(data)
        others = Queue.leaves().exclude(pk=queue.pk).order_by("name").values_list("name", "name")
        self.fields["move_to"].widget.choices = [("", "No queue"), *others]
        if not queue.namespaces:
            del self.fields["move_namespaces"]
        if not holds.on(Hold.Scope.QUEUE, [queue.name]):
            del self.fields["move_hold"]


@page
def delete(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    queue = actor.queues().get(name=name)
    actor.require_admin("delete a queue")
    form = DeleteForm(queue, posted(request))
    if form.is_valid():
        with errors_on(form):
            with confirmed(request, actor, form):
                effects = definitions.delete(actor=actor, name=name, **form.cleaned_data)
            messages.success(request, " ".join([f"Deleted the queue {name}.", *effects]))
            return redirect("queues")
    # The form as it is first shown, with its boxes ticked.
    shown = request.POST or {each.name: each.initial for each in form}
    return render_form(
        request, "queues/delete.html", form, queue=queue, preview=_preview(actor, queue, shown)
    )


@page
def preview(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    queue = actor.queues().get(name=name)
    actor.require_admin("delete a queue")
    return render(request, "what_if/preview.html", _preview(actor, queue, request.POST))


def _preview(actor: Actor, queue: Queue, data: Any) -> dict[str, Any]:
    return what_if.previewed(
        actor, DeleteForm(queue, data), lambda values: {"deletion": {"name": queue.name, **values}}
    )
