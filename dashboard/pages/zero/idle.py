from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.pages.forms import posted, text
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from dashboard.pages.sleeping import method_field, replicas_field
from dashboard.pages.zero.editing import editor, offer_to_wake, switch
from queues.services.access import Actor
from queues.services.zero import idle, stranded, targets

TONES = {"busy": "good", "idle": "info", "error": "bad", "unchecked": "bad"}


class RuleForm(forms.Form):
    workload = text("Workload", "As namespace/binding, such as shop/web-deployment.")
    query = text(
        "PromQL query",
        "It must give one number, and go on giving it while the workload is at zero.",
        rows=4,
        placeholder='sum(rate(nginx_ingress_controller_requests{service="web"}[2m]))',
    )
    threshold = text("Threshold", "At or under this is idle. Above it, the workload wakes.")
    idle_seconds = text("Idle period", "Such as 90s, 15m or 2h. Idle for this long, the workload sleeps.")
    method = method_field()
    sleep_replicas = replicas_field()
    replicas = text(
        "Wake to", "Only for the method scale. Empty for the count that it had, or 1.", inputmode="numeric"
    )
    paused = switch("Paused")

    def clean_idle_seconds(self) -> str:
        given: str = self.cleaned_data["idle_seconds"]
        if given.isdigit():
            raise forms.ValidationError(f"Give a unit: {given[:20]}s or {given[:20]}m.")
        return given


class AddressForm(forms.Form):
    url = text(
        "Address", "It is tried before it is saved. Empty for none.", placeholder="http://prometheus:9090"
    )


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    narrowed, rules = request.GET.get("show") == "problems", idle.every(actor)
    found = paged(request, rules.filter(stranded.failing_rules()) if narrowed else rules)
    shown = idle.show(actor, found.rows)
    context = {
        "page": found,
        "narrowed": narrowed and "those with a problem",
        "rows": [(row, shown[row.pk], TONES.get(shown[row.pk].state, "")) for row in found.rows],
        "has_address": bool(idle.current_address()),
        "can_add": targets.manages_some_queue(actor) and not actor.limited,
    }
    return render(request, "zero/idle_rules.html", context)


@page
def edit(request: HttpRequest, actor: Actor, number: int | None = None) -> HttpResponse:
    row = None if number is None else idle.every(actor).get(pk=number)
    idle.require_manager(actor, row)
    initial = {"workload": request.GET.get("workload"), "threshold": "0", "idle_seconds": "15m"}
    if row:
        minutes, seconds = divmod(row.idle_seconds, 60)
        initial = {name: getattr(row, name) for name in idle.STORED}
        initial["idle_seconds"] = f"{row.idle_seconds}s" if seconds else f"{minutes}m"
    form, wake = RuleForm(posted(request), initial=initial), "wake_sleepers" in request.POST
    # A query can read any queue's metrics, so a limited account cannot change one.
    form.fields["query"].disabled = actor.limited
    return editor(
        request,
        form,
        save=lambda values: idle.save(actor=actor, values=values, rule=row),
        delete=(lambda: idle.delete(actor=actor, rule=row, wake_sleepers=wake)) if row else None,
        back="idle-rules",
        title="Edit the idle rule" if row else "New idle rule",
        about="It puts a workload to sleep, and wakes it. A FederatedHPA can go on scaling it while it is awake.",
        sleepers=offer_to_wake(form, actor, row),
    )


@page
def prometheus(request: HttpRequest, actor: Actor) -> HttpResponse:
    return editor(
        request,
        AddressForm(posted(request), initial={"url": idle.address(actor)}),
        save=lambda values: idle.set_address(actor=actor, **values),
        delete=None,
        back="idle-rules",
        title="Prometheus",
        about="Idle rules are asked here. Whoever can write a rule can read any of its metrics.",
    )
