"""Setting and clearing a workload's own suspend field, which needs the role karmada-queues-preempt."""

from typing import Any, NamedTuple

from queues.core import names
from queues.core.objects.binding import Ref
from queues.core.sizing.fields import Field
from queues.karmada.client import Client, Json
from queues.karmada.discovery import TIMEOUT, discover

REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


class Switch(NamedTuple):
    """One workload's suspend field, as it was read."""

    path: str
    field: str
    version: str
    suspended: bool
    # It carries our annotation.
    marked: bool


def read(client: Client, ref: Ref, field: str) -> Switch | None:
    """None if the workload is gone."""
    served = discover(client, ref.api_version).get(ref.kind)
    raw = served and client.find(served.path(ref), timeout=TIMEOUT)
    if not (served and raw) or ref.uid not in ("", raw["metadata"]["uid"]):
        return None
    meta, suspended = raw["metadata"], bool(field) and Field(raw).at(field).flag()
    marked = names.SUSPENDED in (meta.get("annotations") or {})
    return Switch(served.path(ref), field, meta["resourceVersion"], suspended, marked)


def write(client: Client, switch: Switch, *, suspended: bool) -> None:
    """A suspension that is the owner's is left alone. Refused with 409 if the workload has changed since."""
    if switch.suspended if suspended else not switch.marked:
        return
    value: Any = suspended
    for key in reversed(switch.field.split(".")):
        value = {key: value}
    mark = {names.SUSPENDED: switch.field if suspended else None}
    body: Json = {
        **(value if switch.field else {}),
        "metadata": {"resourceVersion": switch.version, "annotations": mark},
    }
    client.patch(switch.path, body, timeout=TIMEOUT, fieldManager="karmada-queues")


def may_patch(client: Client, ref: Ref) -> bool:
    """Whether we may patch objects of its kind in every namespace."""
    if not (served := discover(client, ref.api_version).get(ref.kind)):
        return False
    asked = {"verb": "patch", "group": ref.api_version.rpartition("/")[0], "resource": served.plural}
    review = client.request("POST", REVIEWS, body={"spec": {"resourceAttributes": asked}}, timeout=TIMEOUT)
    return bool(review["status"]["allowed"])
