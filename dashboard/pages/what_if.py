"""What-if: its own page, and the preview beside the forms."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.pages.acting import queue_names
from dashboard.pages.editing import FederationForm, QueueForm, as_typed
from dashboard.pages.forms import render_form, text
from dashboard.pages.frame import page
from queues.models import Federation
from queues.services.access import Actor
from queues.services.forecast.what_if import Answer, what_if

# How the service says where in a question the fault is.
_PLACE = re.compile(r"(?:\[0\]\.)?(\w+): (.*)", re.DOTALL)


class QueueQuestion(forms.Form):
    name = text("Queue", list="queue-names")
    capacity = text(
        "Capacity",
        "One resource to a line. One that is left out is unlimited.",
        rows=4,
        placeholder="as it is",
    )
    priority = text("Priority", placeholder="as it is")

    def clean(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value}


class WorkloadQuestion(forms.Form):
    namespace = text("Namespace")
    queue = text("Queue", list="queue-names", placeholder="its namespace's")
    requests = text("Requests of each replica", rows=3, placeholder="cpu: 4\nmemory: 16Gi")
    replicas = text("Replicas", placeholder="1")
    priority = text("Priority", placeholder="0")
    expected_runtime = text("Expected run time", placeholder="such as 1h30m")


class Subject(NamedTuple):
    label: str
    form: type[forms.Form]
    question: Callable[[dict[str, Any]], dict[str, Any]]


SUBJECTS = {
    "workload": Subject("I submit a job", WorkloadQuestion, lambda values: {"workloads": [values]}),
    "queue": Subject("A queue changes", QueueQuestion, lambda values: {"queues": [values]}),
    "federation": Subject("The federation changes", FederationForm, lambda values: {"federation": values}),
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
    answer = _answer(actor, form, subject) if form.is_valid() else None
    context = {"subjects": subjects, "about": asked, "answer": answer, "queue_names": queue_names(actor)}
    return render_form(request, "what_if/page.html", form, **context)


@page
def preview(request: HttpRequest, actor: Actor) -> HttpResponse:
    """A fragment for a form as it is being typed. A queue's field that is not posted stays as it is."""
    about = "queue" if "name" in request.POST else "federation"
    form = QueueForm(request.POST) if about == "queue" else FederationForm(request.POST)
    if about == "queue":
        form.fields = {name: field for name, field in form.fields.items() if name in request.POST}
    answer = _answer(actor, form, SUBJECTS[about]) if form.is_valid() else None
    name = request.POST.get("name", "").strip()
    still = next((entry for entry in answer.waiting if name in ("", entry.queue)), None) if answer else None
    return render(request, "what_if/preview.html", {"form": form, "answer": answer, "still": still})


def _answer(actor: Actor, form: forms.Form, subject: Subject) -> Answer | None:
    try:
        return what_if(actor=actor, question=subject.question(dict(form.cleaned_data)))
    except ValidationError as error:
        for message in error.messages:
            place = _PLACE.fullmatch(message)
            form.add_error(*(place.groups() if place and place[1] in form.fields else (None, message)))
        return None
