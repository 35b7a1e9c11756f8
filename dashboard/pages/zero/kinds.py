from typing import Any

import yaml
from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from dashboard.pages.forms import posted, text
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from dashboard.pages.zero.editing import editor, switch
from queues.core.objects.kinds import BATCH_ONLY
from queues.core.sizing.reading import SIZED_KINDS
from queues.models import KindRule
from queues.services.access import Actor
from queues.services.workloads import kind_preview, kinds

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
    size = text(
        "Its pod templates and counts",
        "By path, in YAML. With none here, a shipped rule applies; else Karmada's figure.",
        rows=7,
        placeholder="parts:\n- name: workers\n  template: spec.template\n  count: spec.replicas",
    )
    try_on = text(
        "Try it on", "An object of this kind. If empty, the first is used.", placeholder="namespace/name"
    )


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = paged(request, sorted(kinds.every(), key=lambda rule: rule.pk is None))
    served, rows = kind_preview.served([rule.kind for rule in found.rows if rule.pk]), []
    ungated = kind_preview.ungated(found.rows)
    for rule in found.rows:
        shipped = kinds.shipped(rule.kind) or KindRule()
        workload = shipped.workload if rule.workload is None else rule.workload
        ending = rule if rule.as_core().ending else shipped
        rows.append((rule, workload, ending, served.get(rule.kind), ungated.get(rule.kind)))
    context = {"page": found, "rows": rows, "sized": SIZED_KINDS, "batch_only": BATCH_ONLY}
    return render(request, "zero/kinds.html", context)


@page
def edit(request: HttpRequest, actor: Actor, kind: str = "") -> HttpResponse:
    actor.require_admin("change the rules for kinds")
    rule = next((each for each in kinds.every() if each.kind == kind), None) if kind else KindRule()
    if rule is None:
        raise Http404
    initial = {name: getattr(rule, name) for name in KindForm.base_fields if name != "try_on"}
    initial["size"] = yaml.safe_dump(rule.size, sort_keys=False) if rule.size else ""
    form = KindForm(
        posted(request),
        initial={
            name: ", ".join(value) if isinstance(value, list) else value for name, value in initial.items()
        },
    )
    form.fields["kind"].disabled = bool(kind)
    form.fields["workload"].widget.choices = ANSWERS

    def save(values: dict[str, Any]) -> None:
        try_on = values.pop("try_on")
        changes = kind_preview.preview(actor=actor, values=values, try_on=try_on)
        if changes.needs_confirming and "confirmed" not in request.POST:
            form.fields["confirmed"] = switch("Save it anyway")
            raise ValidationError({"confirmed": changes.warnings})
        kinds.save(actor=actor, values=values, new=not kind)
        if changes.served is False:
            messages.warning(request, changes.warnings[0])

    deletion = kind_preview.preview_deletion(actor=actor, rule=rule) if rule.pk else None
    return editor(
        request,
        form,
        save=save,
        delete=(lambda: kinds.delete(actor=actor, kind=kind)) if rule.pk else None,
        back="kinds",
        title=f"The rule for {kind}" if kind else "New rule for a kind",
        about="Your rule comes before every other test. An ending is read from what each cluster reports.",
        deletion=deletion,
        preview=reverse("kind-preview", query={"kind": kind}),
        preview_title="What it would change",
    )


@page
def preview(request: HttpRequest, actor: Actor) -> HttpResponse:
    """A browser does not send the disabled field of a rule that exists, so its kind comes in the address."""
    actor.require_admin("change the rules for kinds")
    form = KindForm(request.POST)
    form.is_valid()
    values = {**form.cleaned_data, "kind": request.GET.get("kind") or form.cleaned_data.get("kind")}
    try_on = values.pop("try_on", "")
    try:
        context: dict[str, Any] = {"changes": kind_preview.preview(actor=actor, values=values, try_on=try_on)}
    except ValidationError as error:
        context = {"problem": " ".join(error.messages)}
    return render(request, "zero/kind_preview.html", context)
