"""What every endpoint shares."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, cast

from rest_framework.exceptions import APIException, NotFound, PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.viewsets import GenericViewSet

from queues.models.tokens import Token
from queues.services import fields
from queues.services.access import Actor, actor_for, actor_for_tenant, actor_for_token
from queues.services.tenants.tenant import Tenant


class LengthRequired(APIException):
    status_code = 411
    default_detail = "Send the body with a Content-Length, not in chunks."


def warned(response: Response, warnings: Sequence[str]) -> Response:
    """The warnings go in a header, in the form that Kubernetes' own API uses."""
    if warnings:
        response["Warning"] = ", ".join(f'299 - "{text}"' for text in warnings)
    return response


class Endpoint(GenericViewSet[Any]):
    """A subclass defines `get_queryset`, limited to what the actor may see, and `context_for` if it needs one."""

    # The query parameters that an action takes, besides a list's filters and paging.
    parameters: Mapping[str, Collection[str]] = {}
    filterset_class: Any = None
    # The words between "There is no" and the path's arguments, in a 404.
    what: str
    # Whether a Kubernetes token may call it. Its rows must then be limited by `actor.tenant`, and not by queue.
    for_tenants = False

    @cached_property
    def actor(self) -> Actor:
        # The OpenAPI schema is generated from views that have no request, and so no user.
        if getattr(self, "swagger_fake_view", False):
            return Actor("")
        if isinstance(user := cast(object, self.request.user), Tenant):
            return actor_for_tenant(Tenant(user.identity, self.only_namespace()))
        token = self.request.auth
        return actor_for_token(token) if isinstance(token, Token) else actor_for(self.request.user)

    def only_namespace(self) -> str:
        """The one namespace that the request is about, if it has one."""
        return ""

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if not request.path.isprintable():
            raise NotFound("No name has control characters in it.")
        if isinstance(cast(object, request.user), Tenant) and not self.for_tenants:
            raise PermissionDenied(
                "A Kubernetes token cannot be used here. It needs the token of an account."
            )
        # Django reads a chunked body as empty, which would silently drop the edit in it.
        if "Transfer-Encoding" in request.headers and not request.headers.get("Content-Length"):
            raise LengthRequired
        known = list(self.parameters.get(self.action, ()))
        if self.action == "list":
            known += [
                *(self.filterset_class.base_filters if self.filterset_class else ()),
                "page",
                "page_size",
            ]
        fields.refuse_unknown(request.query_params.keys() - {"format"}, known, "parameter")

    def body(self, shape: type[Serializer[Any]]) -> dict[str, Any]:
        """The body's values, for a service to validate. Read-only fields are dropped, so a GET can be sent back."""
        own = shape().fields
        known = [name for name, field in own.items() if not field.read_only]
        given = {
            key: value for key, value in dict(self.request.data).items() if key in known or key not in own
        }
        fields.refuse_unknown(given, known, "field")
        return given

    def found(self, what: str, **lookup: str) -> Any:
        """The row that matches `lookup`. One that the actor may not see gives the same 404 as a missing one."""
        if row := self.get_queryset().filter(**lookup).first():
            return row
        raise NotFound(f"There is no {what} {'/'.join(lookup.values())[:320]}.")

    def get_object(self) -> Any:
        return self.found(self.what, **{name: str(value) for name, value in self.kwargs.items()})

    def retrieve(self, request: Request, **_: Any) -> Response:
        return self.show(self.get_object())

    def context_for(self, rows: Sequence[Any]) -> dict[str, Any]:
        """What the serializer needs besides the rows, read in a fixed number of queries."""
        return {}

    def show(self, row: Any, status: int = 200) -> Response:
        return Response(self.get_serializer_class()(row, context=self.context_for([row])).data, status)


class Listing(Endpoint):
    def list(self, request: Request) -> Response:
        rows = self.paginate_queryset(self.filter_queryset(self.get_queryset())) or []
        shown = self.get_serializer_class()(rows, many=True, context=self.context_for(rows))
        return self.get_paginated_response(shown.data)
