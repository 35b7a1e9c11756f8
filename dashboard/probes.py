"""Health checks. Kubernetes and Prometheus call them by a pod's address, over plain HTTP, with no login."""

from collections.abc import Callable

from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.urls import resolve

from dashboard import storage
from queues import data_folder
from queues.models import Federation

View = Callable[[HttpRequest], HttpResponse]

PATHS = ("/healthz", "/readyz", "/metrics")


def healthz(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok\n", content_type="text/plain")


def readyz(request: HttpRequest) -> HttpResponse:
    """Checks only the database. The pages are needed most when Karmada is down, so that is not checked."""
    # SQLite goes on answering reads when its disk is full.
    if (file := storage.sqlite_file()) and (cause := data_folder.why_unwritable(file.parent)):
        return HttpResponse(
            f"the database cannot be written: {cause}\n", content_type="text/plain", status=503
        )
    try:
        Federation.objects.exists()
    except Error:
        return HttpResponse("the database does not answer\n", content_type="text/plain", status=503)
    return healthz(request)


def middleware(get_response: View) -> View:
    """Serves `PATHS` before Django checks the Host header or redirects to HTTPS."""

    def answer(request: HttpRequest) -> HttpResponse:
        view: View = resolve(request.path_info).func if request.path_info in PATHS else get_response
        return view(request)

    return answer
