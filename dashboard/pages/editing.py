"""The forms that create and change a queue, and change the federation."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from dashboard.pages import limits
from dashboard.pages.confirming import confirmed
from dashboard.pages.forms import errors_on, posted, render_form, text
from dashboard.pages.frame import page
from dashboard.pages.limits import AMOUNTS, LimitsForm
from queues.core import orders
from queues.core.admission.messages import duration
from queues.core.names import DEFAULT_QUEUE
from queues.core.quota.preemptibility import Preemptible
from queues.core.quota.resources import in_order, read_capacity, to_text
from queues.models import Federation, Queue
from queues.services import fields
from queues.services.access import Actor
from queues.services.errors import Stale
from queues.services.queries.pool_map import PoolMap
from queues.services.queries.quota_view import QuotaView
from queues.services.queues import definitions, hints, rerouting

DURATIONS = ("start_timeout_seconds", "max_runtime_seconds", "min_runtime_seconds")
PREEMPTIBLE = {
    Preemptible.NONE: "none: nothing",
    Preemptible.JOBS: "jobs: work that ends",
    Preemptible.ALL: "all: jobs and services",
}


def order_field(group: str, label: str) -> forms.CharField:
    choices = [(name, name) for name in orders.installed(group)]
    return forms.CharField(label=label, required=False, widget=forms.Select(choices=choices))


def capacity_field(label: str = "Capacity") -> forms.CharField:
    about = "One resource to a line. One that is left out is unlimited."
    return text(label, about, rows=4, placeholder="cpu: 64\nmemory: 256Gi\nnvidia.com/gpu: 8")


class QueueForm(LimitsForm):
    name = text("Name", "Workloads choose it with the label karmada-queues/queue.")
    capacity = capacity_field()
    namespaces = text(
        "Namespaces",
        "Work from these comes here, and other namespaces are refused. Patterns such as team-* are allowed.",
        rows=2,
    )
    move_running = forms.BooleanField(
        label="Move in the running work of namespaces that it gains",
        help_text="Otherwise that work stays charged to its present queue, and grows past this one's capacity.",
        required=False,
        initial=True,
    )
    priority = text("Priority", "Higher goes first in each round.")
    order = order_field(orders.JOB_ORDERS, "Order of jobs")
    max_priority = text("Highest job priority", "Caps what a job can ask for.", placeholder="no cap")
    backfill_seconds = text("Backfill seconds", "How long smaller jobs may pass the first in line.")
    weight = text("Weight", "Its share under the orders fair-share and usage-share.")
    start_timeout_seconds = text(
        "Start timeout",
        "Work with no pod ready by then gives its room back. Such as 10m.",
        placeholder="none",
    )
    max_attempts = text("Attempts", "It is held after this many failed starts.")
    max_runtime_seconds = text(
        "Time limit", "A job that has run this long is stopped and held. Such as 1h30m.", placeholder="none"
    )
    parent = text(
        "Parent",
        "The parent's capacity, hold and managers cover this queue too. A parent holds no work itself.",
        placeholder="none",
        list="parents",
    )
    guarantee = text("Guarantee", rows=3)
    pools = text(
        "Pools",
        "Those that its work may use, in order of preference. Work that could go to several is steered into the "
        "first with room. With none listed, it takes its parent's list; a parent's list limits all below it.",
        placeholder="any cluster",
    )
    preemptible = forms.CharField(
        label="Preemptible",
        help_text="Which of its work may give way to other work. "
        "Preempting a Job that is spread over several clusters needs the role karmada-queues-preempt.",
        required=False,
        widget=forms.Select(choices=[(value.value, label) for value, label in PREEMPTIBLE.items()]),
    )
    min_runtime_seconds = text(
        "Minimum run time",
        "Work is not preempted until it has run this long. Such as 10m.",
        placeholder="none",
    )
    preempt_lower_priority = forms.BooleanField(
        label="Preempt lower priority",
        help_text="Its first job in line may stop its own preemptible jobs of lower priority.",
        required=False,
    )
    elastic = forms.BooleanField(
        label="Elastic services",
        help_text="Services grow by as many replicas as fit, and give way by shrinking, down to one replica. "
        "They give way only if they are also preemptible.",
        required=False,
    )


class FederationForm(LimitsForm):
    capacity = capacity_field()
    follow_clusters = forms.BooleanField(
        label="Follow the clusters",
        help_text="A resource that is not named above is limited to what the ready clusters offer, less unmanaged use.",
        required=False,
    )
    order = order_field(orders.QUEUE_ORDERS, "Order of queues")
    usage_half_life_seconds = text(
        "Half-life of usage", "Under usage-share, past use counts half as much after this long. Such as 7d."
    )


class Opened(forms.Form):
    """What the form showed when it was opened, which tells the editor's changes from someone else's."""

    version = forms.IntegerField(widget=forms.HiddenInput)
    opened = forms.JSONField(widget=forms.HiddenInput, required=False)


class QueueEdit(QueueForm, Opened):
    name = None  # type: ignore[assignment]


class FederationEdit(FederationForm, Opened):
    pass


def as_typed(row: Queue | Federation, names: list[str]) -> dict[str, Any]:
    values = {name: getattr(row, name) for name in names if hasattr(row, name)}
    for name in values.keys() & AMOUNTS | {"capacity"}:
        values[name] = _lines(to_text(read_capacity(getattr(row, name))))
    if isinstance(row, Queue):
        values["namespaces"] = ", ".join(row.namespaces)
        if "pools" in values:
            values["pools"] = ", ".join(row.pools)
        for name in values.keys() & DURATIONS:
            values[name] = duration(values[name]) if values[name] else None
    elif "usage_half_life_seconds" in values:
        values["usage_half_life_seconds"] = duration(row.usage_half_life_seconds)
    return {
        name: "" if value is None else value if isinstance(value, bool) else str(value)
        for name, value in values.items()
    }


def _lines(capacity: dict[str, str]) -> str:
    return "\n".join(f"{name}: {amount}" for name, amount in capacity.items())


def to_save(typed: dict[str, Any], row: Queue | Federation | None) -> dict[str, Any]:
    """The box that moves work in starts ticked on every edit, so it counts only when a namespace is added."""
    if not (typed.get("move_running") and isinstance(row, Queue)):
        return typed
    gained = set(re.findall(r"[^\s,;]+", typed.get("namespaces", ""))) - set(row.namespaces)
    return typed | {"move_running": bool(gained)}


def _saved(request: HttpRequest, row: Queue | Federation, said: list[str]) -> None:
    messages.success(request, " ".join(said))
    for hint in hints.of_queue(row.capacity, getattr(row, "guarantee", {})):
        messages.warning(request, hint)


def _parents(name: str = "") -> list[str]:
    """Suggestions for the parent: the queues that are parents already, and then others that list no namespaces."""
    others = Queue.objects.filter(namespaces=[]).exclude(name__in=[name, DEFAULT_QUEUE])
    rows = others.alias(leaf=~Exists(Queue.objects.filter(parent=OuterRef("name")))).order_by("leaf", "name")
    return list(rows.values_list("name", flat=True)[:100])


@page
def create(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_admin("create a queue")
    usual = as_typed(Queue(), list(QueueForm.base_fields))
    form = QueueForm(posted(request), initial=usual | request.GET.dict())
    if form.is_valid():
        with errors_on(form):
            given = {name: value for name, value in form.cleaned_data.items() if value}
            said: list[str] = []
            with confirmed(request, actor, form):
                queue = definitions.create(actor=actor, values=given, tell=said.extend)
            _saved(request, queue, [f"Created the queue {queue.name}.", *said])
            return redirect("queue", queue.name)
    context = {"title": "New queue", "back": reverse("queues"), "parents": _parents()}
    return _form_page(request, form, context)


@page
def edit(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    row = actor.queues().get(name=name)
    actor.require_admin("change a queue")
    context = {
        "title": f"Edit {name}",
        "back": reverse("queue", args=[name]),
        "queue": row,
        "parents": _parents(name),
        "used": QuotaView(actor, queues=[name]).totals(name).used,
    }
    said: list[str] = []
    save = partial(definitions.update, actor=actor, name=name, tell=said.extend)
    return _edit(request, actor, row, QueueEdit, save, context, said)


@page
def federation(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_admin("change the federation")
    quota = QuotaView(actor)
    status, capacity = quota.status, quota.federation.capacity
    context = {
        "title": "Federation",
        "back": reverse("overview"),
        "is_federation": True,
        "federation_hold": quota.holds.get(""),
        "capacity": capacity,
        "used": status.used,
        "resources": in_order({*status.offered, *capacity}),
    }
    save = partial(definitions.update_federation, actor=actor)
    return _edit(request, actor, quota.settings, FederationEdit, save, context, [])


def _edit(
    request: HttpRequest,
    actor: Actor,
    row: Queue | Federation,
    form_class: type[LimitsForm],
    save: Callable[..., Queue | Federation],
    context: dict[str, Any],
    said: list[str],
) -> HttpResponse:
    names = [name for name in form_class.base_fields if name not in Opened.base_fields]
    stored = opened = as_typed(row, names)
    # The queue's page proposes a capacity after a what-if. That edit began with the capacity that it showed.
    proposed = {name: request.GET[name] for name in stored if name in request.GET}
    if "was" in request.GET:
        opened = stored | {"capacity": "\n".join(request.GET["was"].splitlines())}
    form = form_class(posted(request), initial=stored | proposed | {"version": row.version, "opened": opened})
    if form.is_valid():
        typed = {name: form.cleaned_data[name] for name in names}
        # The form has no such field while there are no pools.
        typed |= {name: stored[name] for name in stored.keys() & {"pools"} if name not in form.data}
        with errors_on(form):
            try:
                with confirmed(request, actor, form):
                    saved = save(values=to_save(typed, row), version=_version_seen(form, stored, row))
            except Stale as error:
                row.refresh_from_db()
                form, context["changes"] = _merged(form, typed, row)
                form.add_error(None, f"{error} Nothing of yours is saved yet.")
            else:
                _saved(request, saved, ["Saved. It takes effect in the next pass.", *said])
                return redirect(context["back"])
    return _form_page(request, form, context)


def _form_page(request: HttpRequest, form: LimitsForm, context: dict[str, Any]) -> HttpResponse:
    editor = limits.editor(form, context.get("used", {}), PoolMap())
    return render_form(request, "queues/form.html", form, limits=editor, **context)


def _version_seen(form: forms.Form, stored: dict[str, Any], row: Queue | Federation) -> int:
    """A form is stale only if a value that it showed has changed. A hold raises the version, but is not shown."""
    if not (opened := form.cleaned_data["opened"]):
        return int(form.cleaned_data["version"])
    # Any version but the present one makes the service refuse the edit as stale.
    return row.version if opened == stored else row.version - 1


def _merged(
    form: LimitsForm, typed: dict[str, Any], row: Queue | Federation
) -> tuple[LimitsForm, list[tuple[Any, ...]]]:
    """The form again, with the editor's changes over the other person's; and what that person changed."""
    stored, opened = as_typed(row, list(typed)), form.cleaned_data["opened"]
    opened = opened if isinstance(opened, dict) else {}
    own = {
        name: value for name, value in typed.items() if str(value).split() != str(opened.get(name)).split()
    }
    clashes = set(own)
    for name in typed.keys() & AMOUNTS:
        with suppress(ValidationError):
            own[name], clash = _merged_amounts(*(each.get(name) for each in (opened, typed, stored)))
            if not clash:
                clashes.discard(name)
    changes = [
        (form[name].label, _one_line(opened.get(name, "")), _one_line(value), name in clashes)
        for name, value in stored.items()
        if value != opened.get(name)
    ]
    return type(form)(stored | own | {"version": row.version, "opened": json.dumps(stored)}), changes


def _merged_amounts(*texts: object) -> tuple[str, bool]:
    """By resource, so that one that only they added or changed is kept; and whether both changed the same one."""
    was, mine, theirs = (fields.clean_one(fields.Capacity(), each) for each in texts)
    edited = {name for name in {*was, *mine} if was.get(name) != mine.get(name)}
    merged = {name: (mine if name in edited else theirs).get(name) for name in in_order({*mine, *theirs})}
    clash = any(was.get(name) != theirs.get(name) for name in edited)
    return _lines({name: amount for name, amount in merged.items() if amount}), clash


def _one_line(value: object) -> object:
    return value.replace("\n", ", ") if isinstance(value, str) else value


@page
@require_POST
def move_in(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    actor.queues().get(name=name)
    moved = rerouting.move_in(actor=actor, queues=[name])
    messages.success(request, " ".join(moved) or "There was nothing left to move.")
    return redirect("queue", name)
