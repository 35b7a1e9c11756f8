"""The routes that machines call: by a pod's address, over plain HTTP, with no login."""

from collections.abc import Callable

from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.urls import resolve

from queues.models import Federation

View = Callable[[HttpRequest], HttpResponse]

PATHS = ("/healthz", "/readyz", "/metrics")


def healthz(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok\n", content_type="text/plain")


def readyz(request: HttpRequest) -> HttpResponse:
    """Karmada's state plays no part: pages are wanted most when it is down."""
    try:
        Federation.objects.exists()
    except Error:
        return HttpResponse("the database does not answer\n", content_type="text/plain", status=503)
    return healthz(request)


def middleware(get_response: View) -> View:
    """Answers them ahead of the check of the Host header and the redirect to HTTPS."""

    def answer(request: HttpRequest) -> HttpResponse:
        view: View = resolve(request.path_info).func if request.path_info in PATHS else get_response
        return view(request)

    return answer
