from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.pages import rows
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from queues.models import Cluster
from queues.services.access import Actor


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = paged(request, Cluster.objects.all())
    offers = (
        {name: amount for name, amount in each.allocatable.items() if "/" in name} for each in found.rows
    )
    return render(request, "clusters.html", {"page": found, "columns": rows.resource_columns((), offers)})
