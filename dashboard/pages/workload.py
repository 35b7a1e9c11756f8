"""One workload's page."""

import yaml
from django.contrib import messages
from django.forms import BoundField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dashboard.pages import dependencies, preemption, rows, sleeping
from dashboard.pages.acting import ACTIONS, Action, ActionForm, move_targets
from dashboard.pages.forms import errors_on, posted, render_form
from dashboard.pages.frame import page
from queues.core.admission.messages import word_flag
from queues.core.admission.reasons import Flag, Reason, State
from queues.core.admission.remedies import REMEDIES
from queues.core.names import key_of
from queues.core.quota.tree import QuotaScope
from queues.models import Hold, Workload
from queues.models.zero import SleepMethod
from queues.services import holds, karmada
from queues.services.access import Actor
from queues.services.errors import Unavailable
from queues.services.queries import visible
from queues.services.queries.quota_view import QuotaView, Share
from queues.services.workloads import size_breakdown
from queues.services.zero import at_zero, sleep, sleepers
from queues.services.zero.sleepers import Sleeper

TIMELINE = 30


@page
def detail(request: HttpRequest, actor: Actor, namespace: str, binding: str) -> HttpResponse:
    key = key_of(namespace, binding)
    workload = actor.workloads().filter(key=key).first()
    events = visible.timeline(actor, key, workload)[:TIMELINE]
    if workload is None:
        left = visible.holds(actor).filter(scope=Hold.Scope.WORKLOAD, workload=key)
        held = [(each, actor.manages(each.queue)) for each in left]
        return render(
            request, "workloads/gone.html", {"key": key, "events": events, "held": held}, status=404
        )
    form = ActionForm(posted(request))
    if form.is_bound:
        actor.require_manager(workload.home, "act on this workload")
    if form.is_valid():
        with errors_on(form):
            result = form.apply(actor, workload)
            (messages.warning if result.warns else messages.success)(request, result.text)
            return redirect(request.path)
    quota = QuotaView(actor, [workload])
    [row] = rows.of_workloads(actor, [workload], quota)
    hold = holds.on(Hold.Scope.WORKLOAD, [workload.uid]).get(workload.uid)
    tried = request.POST.get("action", "")
    pool = quota.scope(workload.home) if workload.queue == workload.home else None
    sleeper, methods = sleepers.describe([workload]).get(key), sleep.methods_for(workload)
    sleeping.offer(form, workload, [sleeper.method] if sleeper else methods)
    context = {
        **row._asdict(),
        "rooms": _rooms(actor, quota, workload.home) if pool and workload.wants else [],
        "exposure": preemption.describe(quota, workload),
        "over": [name for name in (pool.over() if pool else ()) if name in workload.charged],
        "flags": [(flag, word_flag(flag, workload.kind_id)) for flag in workload.flag_list],
        "advice": REMEDIES.get(workload.reason, ()),
        "hold": hold,
        "chain": dependencies.panel(actor, workload),
        "zero": (zero := at_zero.describe(actor, [workload]).get(key)),
        "sleeper": sleeper,
        "can_sleep": workload.service
        and bool(methods)
        and (workload.scalable or workload.state != State.ZERO),
        "clusters": [each for each in workload.clusters if not zero or each["name"] in zero.clusters],
        "actions": _offered(actor, workload, form, sleeper, held=hold is not None, tried=tried),
        "events": events,
        "edit_held": Flag.EDIT_HELD in workload.flag_list,
        "move_targets": move_targets(actor),
        "tried": tried,
    }
    return render_form(request, "workloads/detail.html", form, **context)


def _rooms(actor: Actor, quota: QuotaView, queue: str) -> list[tuple[QuotaScope, Share]]:
    """Its queue and then the ancestors that the reader may see, each if it has a limit or a guarantee."""
    found = [
        (quota.scope(name), quota.share(name))
        for name in (queue, *quota.ancestors(queue)[::-1])
        if actor.sees(name)
    ]
    return [
        (scope, share)
        for scope, share in found
        if scope.capacity or (scope.name == queue and share.guarantee)
    ]


def _offered(
    actor: Actor, workload: Workload, form: ActionForm, sleeper: Sleeper | None, *, held: bool, tried: str
) -> list[tuple[str, Action, list[BoundField]]]:
    """The actions worth showing, with their fields. The services still decide whether each is allowed."""
    if not actor.manages(workload.home) or workload.state == State.FINISHED:
        return []
    waits, at_rest = workload.state == State.PENDING, workload.state == State.ZERO
    useful = {
        "hold": not held,
        "priority": waits,
        "move": actor.is_admin or bool(actor.named_queues - {workload.queue} and not workload.charged),
        "release": waits and workload.reason != Reason.OWNER_SUSPENDED,
        "sleep": bool(sleeper.replicas if sleeper else not at_rest and sleep.methods_for(workload)),
        "wake": bool(sleeper) or (workload.scalable and at_rest),
    }
    hidden = {"force": not actor.is_admin, "replicas": sleeper and sleeper.method == SleepMethod.HOLD}
    return [
        (name, action, [form[field] for field in action.fields if not hidden.get(field)])
        for name, action in ACTIONS.items()
        if name in useful and (useful[name] or name == tried)
    ]


@page
def size(request: HttpRequest, actor: Actor, namespace: str, binding: str) -> HttpResponse:
    """A fragment, like `live_binding`."""
    workload = actor.workloads().get(key=key_of(namespace, binding))
    try:
        return render(request, "workloads/size.html", {"size": size_breakdown.of(workload)})
    except Unavailable as error:
        return render(request, "workloads/size.html", {"failure": error})


@page
def live_binding(request: HttpRequest, actor: Actor, namespace: str, binding: str) -> HttpResponse:
    """A fragment that the page asks for once it is shown, so that it never waits for Karmada."""
    workload = actor.workloads().get(key=key_of(namespace, binding))
    try:
        raw = karmada.live_binding(workload)
    except Unavailable as error:
        return render(request, "workloads/binding.html", {"failure": error})
    conditions = (raw.get("status") or {}).get("conditions") or []
    return render(request, "workloads/binding.html", {"conditions": conditions, "yaml": yaml.safe_dump(raw)})
