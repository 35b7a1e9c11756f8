"""Requeueing one workload, or all that run on a cluster. Each page first says what it would do."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from dashboard.pages.forms import errors_on, posted, render_form
from dashboard.pages.frame import page
from dashboard.pages.holding import HoldForm
from queues.core.names import key_of
from queues.models import Cluster
from queues.services.access import Actor
from queues.services.errors import Conflict
from queues.services.workloads import draining, requeueing

# The most workloads that the preview of a drain names in each of its lists.
MAX_NAMED = 200


class RequeueForm(forms.Form):
    # The method that the page named. No other is used.
    method = forms.CharField(required=False)


@page
def requeue(request: HttpRequest, actor: Actor, namespace: str, binding: str) -> HttpResponse:
    workload = actor.workloads().get(key=key_of(namespace, binding))
    actor.require_manager(workload.home, "requeue a workload")
    form, obstacle = RequeueForm(posted(request)), requeueing.obstacle(workload)
    if form.is_valid():
        with errors_on(form):
            if not obstacle and form.cleaned_data["method"] != workload.stop_method:
                raise Conflict("The way to stop it has changed since you opened this page. Check it again.")
            warning = requeueing.requeue(actor=actor, workload=workload)
            tell = messages.warning if warning else messages.success
            tell(request, f"It is being stopped, and will queue again. {warning}".strip())
            return redirect("workload", namespace, binding)
    context = {
        "workload": workload,
        "obstacle": obstacle,
        "warning": requeueing.warning(workload),
    }
    return render_form(request, "workloads/requeue.html", form, **context)


@page
def drain(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    cluster = Cluster.objects.get(name=name)
    actor.require_admin("drain a cluster")
    form = HoldForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            # This form shows no hold to change, so it replaces none.
            plan = draining.drain(actor=actor, cluster=cluster, hold={**form.cleaned_data, "replace": False})
            tell = messages.warning if plan.stays else messages.success
            tell(request, f"Draining {name}: {plan.summary}.")
            return redirect("cluster", name)
    plan = draining.preview(actor=actor, cluster=cluster)
    context = {
        "cluster": cluster,
        "plan": plan,
        "spread": sum(bool(each.other_clusters) for each in plan.stops),
        "delayed": sum(bool(each.warning) for each in plan.stops),
        "most": MAX_NAMED,
    }
    return render_form(request, "clusters/drain.html", form, **context)
