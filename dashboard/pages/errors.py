"""Django's error pages, in the frame of the others."""

import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from dashboard.pages.frame import problem


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = "The request is malformed or too large, or its host name is not in KQ_ALLOWED_HOSTS."
    return _bare(400, "That request cannot be used", text)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 403, "Not allowed", str(exception) or "Your role does not allow this.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = "There is nothing at this address. It may have been deleted, or be outside your queues."
    return problem(request, 404, "Not found", text)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the exception, whether a view or a middleware raised it."""
    if isinstance(sys.exception(), OperationalError | InterfaceError):
        text = "Try again shortly. If it lasts, an admin should run karmada-queues doctor."
        return _bare(503, "The database cannot be used just now", text)
    return _bare(500, "Something failed", "The web server's log has the cause. /readyz tests the database.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    text = f"Nothing was changed. Go back, reload the page and try again. ({reason})"
    return problem(request, 403, "That form has expired", text)


def _bare(status: int, title: str, text: str) -> HttpResponse:
    """Without the request, since its host or the database may be what is wrong."""
    return HttpResponse(render_to_string("problem.html", {"title": title, "text": text}), status=status)
