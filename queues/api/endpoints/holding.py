from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.framework.base import Endpoint
from queues.api.framework.shapes import HoldSerializer, NoFields
from queues.services import holds


class Holdable(Endpoint):
    """The actions `hold` and `resume`, which answer with the thing that they were done to."""

    hold_scope: str

    def hold_target(self) -> str:
        raise NotImplementedError

    @extend_schema(request=HoldSerializer)
    def hold(self, request: Request, **_: str) -> Response:
        """Stop its growth, or replace the hold that it has. What runs is left alone."""
        target = self.hold_target()
        holds.hold(actor=self.actor, scope=self.hold_scope, target=target, **self.body(HoldSerializer))
        return self.show(self.get_object())

    @extend_schema(request=None)
    def resume(self, request: Request, **_: str) -> Response:
        """Lift its hold, if it has one."""
        target = self.hold_target()
        self.body(NoFields)
        holds.resume(actor=self.actor, scope=self.hold_scope, target=target)
        return self.show(self.get_object())
