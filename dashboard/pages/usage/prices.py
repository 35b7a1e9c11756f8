"""The list of prices, and the form that adds, corrects or deletes one."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from dashboard.pages.forms import posted, text
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from dashboard.pages.usage.words import unit
from dashboard.pages.zero.editing import editor
from queues.models.usage import Price
from queues.services.access import Actor
from queues.services.usage import prices

NEW = "The time before its start keeps the price that it had."
CORRECTION = (
    "Saving or deleting changes the cost of all the time that this price covers, the past included. "
    "To change only the future, add a new price."
)


class PriceForm(forms.Form):
    resource = text("Resource", placeholder="nvidia.com/gpu")
    pool = text(
        "Pool", "Leave it empty for every cluster whose pool has no price of its own.", placeholder="any"
    )
    per_hour = text("Price per hour", "For one core, one GiB or one device.", placeholder="2.50")
    since = text("From", "A date starts at midnight UTC. For another zone, write 2030-01-31T00:00+01:00.")


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    now, every = timezone.now(), list(Price.objects.all())
    in_force = {(each.resource, each.pool): each for each in every if each.since <= now}.values()
    found, warnings = paged(request, every), prices.warnings(in_force)
    rows = [
        {
            "price": each,
            "since": prices.start_text(each.since),
            "unit": unit(each.resource),
            "state": "in force" if each in in_force else "planned" if each.since > now else "replaced",
        }
        for each in found.rows
    ]
    return render(request, "usage/prices.html", {"page": found, "rows": rows, "warnings": warnings})


@page
def edit(request: HttpRequest, actor: Actor, number: int | None = None) -> HttpResponse:
    actor.require_admin("change prices")
    price = None if number is None else Price.objects.get(pk=number)
    initial = prices.PriceInput(price).data if price else {"since": f"{timezone.now():%Y-%m-%d}"}
    return editor(
        request,
        PriceForm(posted(request), initial=initial),
        save=lambda values: prices.save(actor=actor, values=values, price=price),
        delete=(lambda: prices.delete(actor=actor, price=price)) if price else None,
        back="prices",
        title="Correct a price" if price else "New price",
        about=CORRECTION if price else NEW,
    )
