"""The forms that create, change and delete a queue, and change the federation."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from dashboard.pages.forms import errors_on, posted, render_form, text
from dashboard.pages.frame import page
from queues.core import orders
from queues.core.admission.reasons import State
from queues.core.quota.resources import to_text
from queues.models import Federation, Queue, QueueStatus
from queues.services.access import Actor
from queues.services.errors import Stale
from queues.services.queues import definitions


def order_field(group: str, label: str) -> forms.CharField:
    choices = [(name, name) for name in orders.installed(group)]
    return forms.CharField(label=label, required=False, widget=forms.Select(choices=choices))


def capacity_field(label: str = "Capacity") -> forms.CharField:
    about = "One resource to a line. One that is left out is unlimited."
    return text(label, about, rows=4, placeholder="cpu: 64\nmemory: 256Gi\nnvidia.com/gpu: 8")


class QueueForm(forms.Form):
    name = text("Name", "Workloads choose it with the label karmada-queues/queue.")
    capacity = capacity_field()
    namespaces = text(
        "Namespaces",
        "Work from these comes here, and other namespaces are refused. Patterns such as team-* are allowed.",
        rows=2,
    )
    priority = text("Priority", "Higher goes first in each round.")
    order = order_field(orders.JOB_ORDERS, "Order of jobs")
    max_priority = text("Highest job priority", "Caps what a job can ask for.", placeholder="no cap")
    backfill_seconds = text("Backfill seconds", "How long smaller jobs may pass the first in line.")
    weight = text("Weight", "Its share under the fair-share order.")


class FederationForm(forms.Form):
    capacity = capacity_field()
    follow_clusters = forms.BooleanField(
        label="Follow the clusters",
        help_text="A resource that is not named above is limited to what the ready clusters offer.",
        required=False,
    )
    order = order_field(orders.QUEUE_ORDERS, "Order of queues")


class Opened(forms.Form):
    """What the form showed when it was opened, which tells the editor's changes from someone else's."""

    version = forms.IntegerField(widget=forms.HiddenInput)
    opened = forms.JSONField(widget=forms.HiddenInput, required=False)


class QueueEdit(QueueForm, Opened):
    name = None  # type: ignore[assignment]


class FederationEdit(FederationForm, Opened):
    pass


def as_typed(row: Queue | Federation, names: list[str]) -> dict[str, Any]:
    values = {name: getattr(row, name) for name in names}
    values["capacity"] = "\n".join(f"{name}: {amount}" for name, amount in to_text(row.limits).items())
    if isinstance(row, Queue):
        values["namespaces"] = ", ".join(row.namespaces)
    return {
        name: "" if value is None else value if isinstance(value, bool) else str(value)
        for name, value in values.items()
    }


@page
def create(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_admin("create a queue")
    usual = as_typed(Queue(), list(QueueForm.base_fields))
    form = QueueForm(posted(request), initial=usual | request.GET.dict())
    if form.is_valid():
        with errors_on(form):
            given = {name: value for name, value in form.cleaned_data.items() if value}
            queue = definitions.create(actor=actor, values=given)
            messages.success(request, f"Created the queue {queue.name}.")
            return redirect("queue", queue.name)
    return render_form(request, "queues/form.html", form, title="New queue", back=reverse("queues"))


@page
def edit(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    row = actor.queues().get(name=name)
    actor.require_admin("change a queue")
    context = {"title": f"Edit {name}", "back": reverse("queue", args=[name]), "queue": row}
    return _edit(request, row, QueueEdit, partial(definitions.update, actor=actor, name=name), context)


@page
def federation(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_admin("change the federation")
    context = {"title": "Federation", "back": reverse("overview"), "is_federation": True}
    return _edit(
        request,
        Federation.load(),
        FederationEdit,
        partial(definitions.update_federation, actor=actor),
        context,
    )


def _edit(
    request: HttpRequest,
    row: Queue | Federation,
    form_class: type[forms.Form],
    save: Callable[..., object],
    context: dict[str, Any],
) -> HttpResponse:
    names = [name for name in form_class.base_fields if name not in Opened.base_fields]
    stored = as_typed(row, names)
    # A link can propose values, as the queue's page does after a what-if.
    proposed = {name: request.GET[name] for name in names if name in request.GET}
    form = form_class(posted(request), initial=stored | proposed | {"version": row.version, "opened": stored})
    if form.is_valid():
        typed = {name: form.cleaned_data[name] for name in names}
        with errors_on(form):
            try:
                save(values=typed, version=form.cleaned_data["version"])
            except Stale as error:
                row.refresh_from_db()
                form, context["changes"] = _merged(form, typed, row)
                form.add_error(None, f"{error} Nothing of yours is saved yet.")
            else:
                messages.success(request, "Saved. It takes effect in the next pass.")
                return redirect(context["back"])
    return render_form(request, "queues/form.html", form, **context)


def _merged(
    form: forms.Form, typed: dict[str, Any], row: Queue | Federation
) -> tuple[forms.Form, list[tuple[Any, ...]]]:
    """The form again, with the editor's changes over the other person's; and what that person changed."""
    stored, opened = as_typed(row, list(typed)), form.cleaned_data["opened"]
    opened = opened if isinstance(opened, dict) else {}
    own = {
        name: value for name, value in typed.items() if str(value).split() != str(opened.get(name)).split()
    }
    changes = [
        (form[name].label, opened.get(name, ""), value, name in own)
        for name, value in stored.items()
        if value != opened.get(name)
    ]
    return type(form)(stored | own | {"version": row.version, "opened": json.dumps(stored)}), changes


class DeleteForm(forms.Form):
    move_to = text("Move its work to", "The queue that takes its workloads and their charge, if it has any.")


@page
def delete(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    actor.queues().get(name=name)
    actor.require_admin("delete a queue")
    form = DeleteForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            definitions.delete(actor=actor, name=name, **form.cleaned_data)
            messages.success(request, f"Deleted the queue {name}.")
            return redirect("queues")
    status = QueueStatus.objects.filter(name=name).first() or QueueStatus()
    work = status.workloads - status.counts.get(State.FINISHED, 0)
    return render_form(
        request,
        "form_page.html",
        form,
        title=f"Delete {name}",
        about=f"Unfinished workloads in it: {work:,}. Nothing that runs is stopped.",
        submit="Delete the queue",
        tone="danger",
        back=reverse("queue", args=[name]),
    )
