from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.pages.forms import posted, text
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from dashboard.pages.zero.editing import editor
from queues.models import KindRule
from queues.services.access import Actor
from queues.services.workloads import kinds

ANSWERS = (("unknown", "Leave it to the other tests"), ("true", "Yes"), ("false", "No"))


class KindForm(forms.Form):
    kind = text("Kind", "With its API group, and no version.", placeholder="Widget.example.com")
    workload = forms.NullBooleanField(
        label="Is it a workload?", help_text="A binding that has replicas is charged whatever this says."
    )
    ended_conditions = text("Ended when a condition is True", placeholder="Succeeded, Failed")
    ended_path = text("Or when this field of its status", placeholder="state.phase")
    ended_values = text(
        "has one of these values", "With no ending here, a shipped one applies; else it is a service."
    )


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = paged(request, sorted(kinds.every(), key=lambda rule: rule.pk is None))
    rows = []
    for rule in found.rows:
        shipped = kinds.shipped(rule.kind) or KindRule()
        workload = shipped.workload if rule.workload is None else rule.workload
        rows.append((rule, workload, rule if rule.as_core().ending else shipped))
    return render(request, "zero/kinds.html", {"page": found, "rows": rows})


@page
def edit(request: HttpRequest, actor: Actor, kind: str = "") -> HttpResponse:
    actor.require_admin("change the rules for kinds")
    rule = next((each for each in kinds.every() if each.kind == kind), None) if kind else KindRule()
    if rule is None:
        raise Http404
    initial = {name: getattr(rule, name) for name in KindForm.base_fields}
    form = KindForm(
        posted(request),
        initial={
            name: ", ".join(value) if isinstance(value, list) else value for name, value in initial.items()
        },
    )
    form.fields["kind"].disabled = bool(kind)
    form.fields["workload"].widget.choices = ANSWERS
    return editor(
        request,
        form,
        save=lambda values: kinds.save(actor=actor, values=values, new=not kind),
        delete=(lambda: kinds.delete(actor=actor, kind=kind)) if rule.pk else None,
        back="kinds",
        title=f"The rule for {kind}" if kind else "New rule for a kind",
        about="Your rule comes before every other test. An ending is read from what each cluster reports.",
        leaves=["What is shipped for the kind applies again."],
    )
