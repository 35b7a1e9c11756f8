"""Acting on one workload, or on many at once."""

import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from dashboard.pages.forms import add_errors, render_form, text
from dashboard.pages.frame import page
from dashboard.pages.holding import HoldForm
from dashboard.pages.sleeping import method_field, replicas_field
from queues.core.names import printable
from queues.models import Hold, Queue, Workload
from queues.services import fields, holds
from queues.services.access import Actor
from queues.services.errors import Conflict, Unavailable
from queues.services.workloads import actions
from queues.services.zero import sleep

# The most workloads in one bulk action, which is four pages of the list.
MAX_SELECTED = 200
# The session keeps the results of this many bulk actions, so that their pages can be reloaded.
RESULTS, RESULTS_KEPT = "bulk_results", 3


class Action(NamedTuple):
    label: str
    done: str
    service: Callable[..., object]
    fields: tuple[str, ...] = ()
    about: str = ""
    # Shown in place of `done` when the service returns False.
    unchanged: str = "It was so already, and nothing changed."


def _hold(*, actor: Actor, workload: Workload, **values: Any) -> None:
    """This form shows no hold, so it replaces none."""
    holds.hold(actor=actor, scope=Hold.Scope.WORKLOAD, target=workload.uid, replace=False, **values)


def _sleep(*, actor: Actor, workload: Workload, method: str, sleep_replicas: str) -> bool:
    """The form's `replicas` is that of a wake, so an error must name the other field."""
    replicas = fields.clean_one(sleep.replicas_field(), sleep_replicas, "sleep_replicas")
    return sleep.sleep(actor=actor, workload=workload, method=method, replicas=replicas)


ACTIONS = {
    "hold": Action("Hold", "Held.", _hold, ("why", "until"), "Stops its growth. What runs is left alone."),
    "resume": Action(
        "Resume", "Its hold is lifted.", holds.resume_workload, unchanged="It has no hold of its own."
    ),
    "priority": Action("Change priority", "Its priority is changed.", actions.set_priority, ("priority",)),
    "move": Action("Move", "Moved.", actions.move, ("queue",), "To another queue, with its charge."),
    "release": Action(
        "Release now",
        "It goes ahead of the line, in the worker's next pass.",
        actions.release_now,
        ("force",),
        "Out of turn, if there is room.",
    ),
    "cancel-release": Action(
        "Cancel release now",
        "It waits for its turn again.",
        actions.cancel_release,
        unchanged="It has no request to cancel.",
    ),
    "sleep": Action(
        "Sleep",
        "Put to sleep.",
        _sleep,
        ("method", "sleep_replicas"),
        "Stops its pods and frees their room, until it is woken. Its volumes stay.",
        "It has no more replicas than that, and nothing changed.",
    ),
    "wake": Action(
        "Wake", "Woken. It waits its turn.", sleep.wake, ("replicas",), "It goes through its queue."
    ),
}


class Result(NamedTuple):
    key: str
    done: bool
    text: str
    # It is done, but may not have the effect that was hoped for.
    warns: bool = False


class ActionForm(HoldForm):
    action = forms.ChoiceField(choices=[(name, action.label) for name, action in ACTIONS.items()])
    priority = text("Priority", "Higher goes first. Empty goes back to its own.", placeholder="its own")
    queue = text("Queue", list="move-targets")
    replicas = text("Replicas", "Empty for the count that it had.", placeholder="as before")
    method = method_field()
    sleep_replicas = replicas_field()
    force = forms.BooleanField(
        label="Force it", help_text="Past capacity, holds and gates. It is then flagged.", required=False
    )
    field_order = ["action"]

    def clean_until(self) -> Any:
        """The field is hidden for other actions, where an error in it could not be seen."""
        return super().clean_until() if self.data.get("action") == "hold" else None

    def apply(self, actor: Actor, workload: Workload) -> Result:
        action = ACTIONS[self.cleaned_data["action"]]
        values = {name: self.cleaned_data[name] for name in action.fields}
        outcome = action.service(actor=actor, workload=workload, **values)
        if outcome and isinstance(outcome, str):
            return Result(workload.key, True, f"{action.done} {outcome}", warns=True)
        return Result(workload.key, True, action.unchanged if outcome is False else action.done)


def can_act(actor: Actor) -> bool:
    return actor.is_admin or any(map(actor.manages, actor.named_queues))


def queue_names(actor: Actor) -> list[str]:
    """Suggestions for a field that takes any queue's name."""
    return list(actor.queues().order_by("name").values_list("name", flat=True)[:100])


def move_targets(actor: Actor) -> list[str]:
    leaves = Queue.leaves().order_by("name").values_list("name", flat=True)
    if actor.is_admin:
        return list(leaves[:100])
    return list(leaves.filter(name__in=list(filter(actor.manages, actor.named_queues))))


@page
def bulk(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Each workload succeeds or fails alone. Those that failed stay selected, to be tried again."""
    if request.method != "POST":
        return _stored_results(request, actor)
    if not can_act(actor):
        raise PermissionDenied("Only an admin or a queue manager can act on workloads.")
    keys = list(dict.fromkeys(printable(key, 320) for key in request.POST.getlist("key")))
    if not 0 < len(keys) <= MAX_SELECTED:
        raise ValidationError(f"Select from 1 to {MAX_SELECTED} workloads.")
    form = ActionForm(request.POST)
    results = (
        _apply(form, actor, keys) if form.is_valid() else [Result(key, False, "Not tried.") for key in keys]
    )
    back = request.POST.get("back", "")
    if form.errors and not any(result.done for result in results):
        return _results(request, actor, form, results, back)
    # A redirect, so that a reload shows the results again and does not repeat the action.
    name, typed = secrets.token_hex(8), {field.name: field.value() for field in form}
    earlier = request.session.get(RESULTS, [])[: RESULTS_KEPT - 1]
    request.session[RESULTS] = [[name, typed, results, back], *earlier]
    return redirect(reverse("workloads-bulk", query={"results": name}))


def _stored_results(request: HttpRequest, actor: Actor) -> HttpResponse:
    for name, typed, results, back in request.session.get(RESULTS, []):
        if name == request.GET.get("results"):
            return _results(
                request, actor, ActionForm(initial=typed), [Result(*each) for each in results], back
            )
    return redirect("workloads")


def _results(
    request: HttpRequest, actor: Actor, form: ActionForm, results: list[Result], back: str
) -> HttpResponse:
    context = {
        "results": results,
        "done": sum(result.done for result in results),
        "back": back if url_has_allowed_host_and_scheme(back, None) else "",
        "move_targets": move_targets(actor),
    }
    return render_form(request, "workloads/results.html", form, **context)


def _apply(form: ActionForm, actor: Actor, keys: list[str]) -> list[Result]:
    workloads, results, invalid = actor.workloads().in_bulk(keys), [], None
    for key in keys:
        try:
            if key not in workloads:
                raise Conflict("There is no such workload.")
            results.append(form.apply(actor, workloads[key]))
        except ValidationError as error:
            invalid = error
            results.append(Result(key, False, " ".join(error.messages)))
        except (Conflict, PermissionDenied) as error:
            results.append(Result(key, False, str(error)))
        except Unavailable as error:
            # Each further attempt would wait for its own timeout.
            results.append(Result(key, False, str(error)))
            results += [Result(rest, False, "Not tried, as Karmada failed.") for rest in keys[len(results) :]]
            break
    if invalid:
        add_errors(form, invalid)
    return results
