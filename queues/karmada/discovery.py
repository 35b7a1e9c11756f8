"""Where a kind is served, and whether it can be scaled."""

from typing import NamedTuple

from queues.core.objects.binding import Ref
from queues.karmada import paths
from queues.karmada.client import ApiError, Client

TIMEOUT = 5


class Served(NamedTuple):
    api_version: str
    plural: str
    namespaced: bool
    scalable: bool

    def path(self, ref: Ref) -> str:
        collection = paths.collection(self.api_version, self.plural, ref.namespace if self.namespaced else "")
        return f"{collection}/{paths.segment(ref.name)}"


def discover(client: Client, api_version: str) -> dict[str, Served]:
    """The kinds of one API version, by name. Empty if it is not served, or not to us."""
    try:
        listed = client.get(paths.api(api_version), timeout=TIMEOUT).get("resources") or ()
    except ApiError as error:
        if error.status in (400, 403, 404):
            return {}
        raise
    known = {each["name"] for each in listed}
    return {
        each["kind"]: Served(api_version, each["name"], each["namespaced"], f"{each['name']}/scale" in known)
        for each in listed
        if "/" not in each["name"]
    }
