"""Reading and writing a workload's count through its `scale` subresource."""

from typing import NamedTuple

from queues.core.objects.binding import Ref
from queues.karmada.client import Client
from queues.karmada.discovery import Served, discover

TIMEOUT = 10


class Scale(NamedTuple):
    path: str
    uid: str
    version: str
    replicas: int


class Scaler:
    """Remembers where kinds are served, so make one for each request or batch."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._served: dict[str, dict[str, Served]] = {}

    def can_scale(self, ref: Ref) -> bool:
        if ref.api_version not in self._served:
            self._served[ref.api_version] = discover(self.client, ref.api_version)
        served = self._served[ref.api_version].get(ref.kind)
        return bool(served and served.scalable)

    def read(self, ref: Ref) -> Scale | None:
        """None if the object is gone, or its kind cannot be scaled."""
        if not self.can_scale(ref):
            return None
        path = f"{self._served[ref.api_version][ref.kind].path(ref)}/scale"
        if (raw := self.client.find(path, timeout=TIMEOUT)) is None:
            return None
        meta = raw["metadata"]
        return Scale(path, meta["uid"], meta["resourceVersion"], (raw.get("spec") or {}).get("replicas", 0))

    def write(self, scale: Scale, replicas: int) -> None:
        """Refused with 409 if the object has changed since `scale` was read."""
        body = {"metadata": {"resourceVersion": scale.version}, "spec": {"replicas": replicas}}
        self.client.patch(scale.path, body, timeout=TIMEOUT, fieldManager="karmada-queues")
