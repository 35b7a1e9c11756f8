from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from queues.api.framework.filters import WorkloadFilter
from queues.core.names import printable
from queues.core.zero.status import Presence
from queues.services.access import Actor
from queues.services.zero import at_zero, sleep, sleepers, stranded

TONES = {Presence.KEPT: "good", Presence.EXPOSED: "warn"}


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        return _wake(request, actor)
    zeros = stranded.resting(actor.workloads())
    if narrowed := request.GET.get("show") == "stranded":
        zeros = stranded.among(zeros)
    found = WorkloadFilter({"search": request.GET.get("search", "")}, queryset=zeros)
    shown = paged(request, found.qs.order_by("-since", "-key") if found.is_valid() else zeros.none())
    described, asleep = at_zero.describe(actor, shown.rows), sleepers.describe(shown.rows)
    rows = [
        (
            row,
            zero := described.get(row.key),
            asleep.get(row.key),
            TONES.get(zero.members, "") if zero else "",
            (row.scalable or row.key in asleep) and actor.manages(row.home),
        )
        for row in shown.rows
    ]
    context = {"page": shown, "rows": rows, "filters": found}
    if narrowed:
        context |= {"show": "stranded", "narrowed": "those whose schedule or idle rule may not wake them"}
    return render(request, "zero/workloads.html", context, status=200 if found.is_valid() else 400)


def _wake(request: HttpRequest, actor: Actor) -> HttpResponse:
    workload = actor.workloads().get(key=printable(request.POST.get("key", ""), 320))
    woken = sleep.wake(actor=actor, workload=workload)
    outcome = "is awake, and goes through its queue" if woken else "was awake already"
    messages.success(request, f"{workload.key} {outcome}.")
    return redirect(request.get_full_path())
