from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.pages.forms import errors_on, posted, text
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from dashboard.pages.zero.editing import editor, switch
from queues.core.zero.schedule import Change
from queues.models.zero import Schedule
from queues.services.access import Actor
from queues.services.zero import schedules, targets


class TimesForm(forms.Form):
    sleep = text("Sleep", "Days and a time, or five cron fields.", placeholder="Mon-Fri 20:00")
    wake = text("Wake", placeholder="Mon-Fri 07:00")
    time_zone = text("Time zone", "Such as Europe/Berlin. Its clock changes are followed.", placeholder="UTC")


class ScheduleForm(TimesForm):
    scope = forms.ChoiceField(label="For", choices=Schedule.Scope.choices)
    target = text("Name", "A workload is written as namespace/binding, such as shop/web-deployment.")
    start_now = switch("Apply the last change now", "Otherwise it starts with the next change.")
    paused = switch("Paused")
    field_order = ["scope", "target"]


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = paged(request, schedules.every(actor))
    shown = schedules.show(actor, found.rows, changes=1)
    context = {
        "page": found,
        "rows": [(row, shown[row.pk]) for row in found.rows],
        "can_add": targets.manages_some_queue(actor),
    }
    return render(request, "zero/schedules.html", context)


@page
def edit(request: HttpRequest, actor: Actor, number: int | None = None) -> HttpResponse:
    row = None if number is None else schedules.every(actor).get(pk=number)
    schedules.require_manager(actor, row)
    initial = {name: getattr(row, name) if row else request.GET.get(name) for name in schedules.STORED}
    return editor(
        request,
        ScheduleForm(posted(request), initial=initial),
        save=lambda values: schedules.save(actor=actor, values=values, schedule=row),
        delete=(lambda: schedules.delete(actor=actor, schedule=row)) if row else None,
        back="schedules",
        title="Edit the schedule" if row else "New schedule",
        about="For a namespace or a queue, it covers every service that can be scaled. Jobs are left to finish.",
        leaves="What it put to sleep stays asleep.",
        previewed=True,
    )


@page
def preview(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = TimesForm(request.POST)
    found: list[Change] = []
    if form.is_valid() and form.cleaned_data["sleep"] and form.cleaned_data["wake"]:
        with errors_on(form):
            last, upcoming = schedules.preview(form.cleaned_data)
            found = [last, *upcoming]
    # The template's own filters would move these times out of the schedule's zone.
    changes = [(each.action, f"{each.at:%a %Y-%m-%d %H:%M %Z}") for each in found]
    return render(request, "zero/preview.html", {"form": form, "changes": changes})
