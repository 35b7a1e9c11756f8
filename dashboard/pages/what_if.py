"""What-if: its own page, and the preview beside the forms."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.pages.acting import queue_names
from dashboard.pages.editing import PREEMPTIBLE, FederationForm, QueueForm, as_typed, to_save
from dashboard.pages.forms import errors_on, render_form, text
from dashboard.pages.frame import page
from queues.models import Federation
from queues.services.access import Actor
from queues.services.forecast.what_if import Answer, what_if
from queues.services.forecast.what_if_question import no_such_queue


def _choice(label: str, choices: dict[Any, str]) -> forms.CharField:
    return forms.CharField(label=label, required=False, widget=forms.Select(choices=choices.items()))


def _switch(label: str, unset: str) -> forms.NullBooleanField:
    choices = [("", unset), ("true", "yes"), ("false", "no")]
    return forms.NullBooleanField(label=label, widget=forms.Select(choices=choices))


class QueueQuestion(forms.Form):
    name = text("Queue", list="queue-names")
    capacity = text(
        "Capacity",
        "One resource to a line. One that is left out is unlimited.",
        rows=4,
        placeholder="as it is",
    )
    guarantee = text("Guarantee", "What it can always get.", rows=2, placeholder="as it is")
    parent = text("Parent", list="queue-names", placeholder="as it is")
    pools = text("Pools", "Those that it may use, in order of preference.", placeholder="as it is")
    priority = text("Priority", placeholder="as it is")
    preemptible = _choice("Preemptible", {"": "as it is", **PREEMPTIBLE})
    min_runtime_seconds = text("Minimum run time", placeholder="as it is")
    preempt_lower_priority = _switch("Preempt lower priority", "as it is")
    elastic = _switch("Elastic services", "as it is")

    def clean(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value not in ("", None)}


class WorkloadQuestion(forms.Form):
    namespace = text("Namespace")
    queue = text("Queue", list="queue-names", placeholder="its namespace's")
    requests = text("Requests of each replica", rows=3, placeholder="cpu: 4\nmemory: 16Gi")
    replicas = text("Replicas", placeholder="1")
    priority = text("Priority", placeholder="0")
    expected_runtime = text("Expected run time", placeholder="such as 1h30m")
    pools = text("Pools that its policy reaches", placeholder="every cluster")
    min_replicas = text("Fewest replicas", "If it can run with fewer than it asks for.", placeholder="all")
    preemptible = _switch("Preemptible", "as its queue says")
    service = forms.BooleanField(label="It is a service, and does not end", required=False)


Question = Callable[[dict[str, Any]], dict[str, Any]]


class Subject(NamedTuple):
    label: str
    form: type[forms.Form]
    question: Question


def _of_federation(values: dict[str, Any]) -> dict[str, Any]:
    """An empty capacity is unlimited. Any other field that is empty stays as it is."""
    return {
        "federation": {name: value for name, value in values.items() if value != "" or name == "capacity"}
    }


SUBJECTS = {
    "workload": Subject("I submit a job", WorkloadQuestion, lambda values: {"workloads": [values]}),
    "queue": Subject("A queue changes", QueueQuestion, lambda values: {"queues": [values]}),
    "federation": Subject("The federation changes", FederationForm, _of_federation),
}


@page
def ask(request: HttpRequest, actor: Actor) -> HttpResponse:
    subjects = {name: each for name, each in SUBJECTS.items() if name != "federation" or not actor.limited}
    asked = request.GET.get("about") or "workload"
    if asked not in subjects:
        raise ValidationError(f"Ask about one of: {', '.join(subjects)}.")
    subject = subjects[asked]
    given = request.GET if request.GET.keys() & subject.form.base_fields.keys() else None
    initial = as_typed(Federation.load(), list(FederationForm.base_fields)) if asked == "federation" else {}
    form = subject.form(given, initial=initial)
    if asked == "queue" and form.is_valid() and (name := form.cleaned_data.get("name")):
        known = set(actor.queues().values_list("name", flat=True))
        if name not in known and actor.sees(name):
            form.add_error("name", no_such_queue(name[:80], known))
    answer = _answer(actor, form, subject.question)
    context = {"subjects": subjects, "about": asked, "answer": answer, "queue_names": queue_names(actor)}
    return render_form(request, "what_if/page.html", form, **context)


@page
def preview(request: HttpRequest, actor: Actor) -> HttpResponse:
    """A fragment for a form as it is being typed. A queue's field that is not posted stays as it is."""
    if "name" not in request.POST:
        context = previewed(actor, FederationForm(request.POST), SUBJECTS["federation"].question)
        return render(request, "what_if/preview.html", context)
    form = QueueForm(request.POST)
    form.fields = {name: field for name, field in form.fields.items() if name in form.data}

    def question(values: dict[str, Any]) -> dict[str, Any]:
        return {"queues": [to_save(values, actor.queues().filter(name=values.get("name")).first())]}

    return render(request, "what_if/preview.html", previewed(actor, form, question))


def previewed(actor: Actor, form: forms.Form, question: Question) -> dict[str, Any]:
    """The context of what_if/preview.html."""
    return {"form": form, "answer": _answer(actor, form, question, narrow=True)}


def _answer(actor: Actor, form: forms.Form, question: Question, *, narrow: bool = False) -> Answer | None:
    if form.is_valid():
        with errors_on(form):
            try:
                return what_if(actor=actor, question=question(dict(form.cleaned_data)), narrow=narrow)
            except ValidationError as error:
                raise _by_innermost_field(error, form) from error
    return None


def _by_innermost_field(error: ValidationError, form: forms.Form) -> ValidationError:
    """The service keys an error by the part of the question, and the form's fields are inside that part."""
    found = defaultdict(list)
    for part, causes in error.error_dict.items():
        for cause in causes:
            if cause.params and cause.params["field"] in form.fields:
                found[cause.params["field"]].append(cause.params["cause"])
            else:
                found[part] += cause.messages
    return ValidationError(found)
