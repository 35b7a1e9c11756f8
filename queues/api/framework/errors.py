"""One shape for errors: a 400 maps each field to its causes, and every other status has `detail`."""

import logging
from typing import Any

from django.core.exceptions import ObjectDoesNotExist, TooManyFieldsSent, ValidationError
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, JsonResponse
from django.urls import resolve
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.serializers import as_serializer_error
from rest_framework.views import exception_handler

from queues.services.errors import Conflict, HasWork, Unavailable

log = logging.getLogger(__name__)


def respond(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:
        case HasWork():
            return Response({"detail": f"{error} Give it as move_to."}, status=409)
        case Conflict():
            return Response({"detail": str(error)}, status=409)
        case Unavailable():
            return Response({"detail": str(error)}, status=503)
        case OperationalError() | InterfaceError():
            log.error("The database cannot be used: %s", error)
            return Response({"detail": "The database cannot be used just now. Try again."}, status=503)
        case ValidationError():
            error = exceptions.ValidationError(as_serializer_error(error))
        case TooManyFieldsSent():
            error = exceptions.ValidationError({"query": ["There are too many parameters."]})
        case ObjectDoesNotExist():
            error = exceptions.NotFound("It does not exist any more.")
        case exceptions.NotAuthenticated():
            error.detail = exceptions.ErrorDetail(
                "Send Authorization: Bearer TOKEN. `karmada-queues token NAME` prints a token."
            )
    return exception_handler(error, context)


@csrf_exempt
def unknown_route(request: HttpRequest) -> JsonResponse:
    slashed = not request.path.endswith("/") and resolve(f"{request.path_info}/").func is not unknown_route
    advice = "End the path with a slash." if slashed else "GET /api/v1/ lists the routes."
    return JsonResponse({"detail": f"There is no such route. {advice}"}, status=404)
