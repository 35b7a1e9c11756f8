from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from dashboard.pages.forms import errors_on, posted, text
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from dashboard.pages.sleeping import method_field, replicas_field
from dashboard.pages.zero.editing import editor, offer_to_wake, switch
from queues.core.zero.schedule import Change
from queues.models.zero import Schedule
from queues.services.access import Actor
from queues.services.zero import schedules, targets


class TimesForm(forms.Form):
    sleep = text("Sleep", "Days and a time, or five cron fields.", placeholder="Mon-Fri 20:00")
    wake = text("Wake", placeholder="Mon-Fri 07:00")
    time_zone = text("Time zone", "Such as Europe/Berlin. Its clock changes are followed.", placeholder="UTC")


class ScheduleForm(TimesForm):
    scope = forms.ChoiceField(
        label="For",
        choices=Schedule.Scope.choices,
        help_text="For a namespace or a queue, it puts to sleep every service that its method suits, leaves jobs to "
        "finish, and wakes only what it put to sleep. For one workload, it also wakes it after a person or "
        "another schedule put it to sleep.",
    )
    target = text("Name", "A workload is written as namespace/binding, such as shop/web-deployment.")
    method = method_field()
    replicas = replicas_field()
    start_now = switch("Apply the last change now", "Otherwise it starts with the next change.")
    paused = switch("Paused")
    field_order = ["scope", "target"]


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    narrowed = request.GET.get("show") == "problems"
    found = paged(request, schedules.troubled(actor) if narrowed else schedules.every(actor))
    shown = schedules.show(actor, found.rows, changes=1)
    context = {
        "page": found,
        "narrowed": narrowed and "those with a problem",
        "rows": [(row, shown[row.pk]) for row in found.rows],
        "can_add": targets.manages_some_queue(actor),
    }
    return render(request, "zero/schedules.html", context)


@page
def edit(request: HttpRequest, actor: Actor, number: int | None = None) -> HttpResponse:
    row = None if number is None else schedules.every(actor).get(pk=number)
    schedules.require_manager(actor, row)
    initial = {name: getattr(row, name) if row else request.GET.get(name) for name in schedules.STORED}
    form, wake = ScheduleForm(posted(request), initial=initial), "wake_sleepers" in request.POST
    if not actor.is_admin:
        # Only an admin can give a namespace a schedule.
        form["scope"].field.widget.choices = [
            each for each in Schedule.Scope.choices if each[0] != Schedule.Scope.NAMESPACE
        ]
    return editor(
        request,
        form,
        save=lambda values: schedules.save(actor=actor, values=values, schedule=row),
        delete=(lambda: schedules.delete(actor=actor, schedule=row, wake_sleepers=wake)) if row else None,
        back="schedules",
        title="Edit the schedule" if row else "New schedule",
        about="It stops pods at one time, and brings them back through their queue at the other.",
        sleepers=offer_to_wake(form, actor, row),
        preview=reverse("schedule-preview"),
        preview_title="Its changes",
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
