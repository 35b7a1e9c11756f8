"""Where a kind is served, and whether it can be scaled."""

from collections.abc import Collection
from typing import NamedTuple

from queues.core.objects.binding import Ref
from queues.core.objects.kinds import kind_id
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


def serves(client: Client, kinds: Collection[str]) -> dict[str, bool]:
    """Whether each kind, written as `Deployment.apps`, is served in any version of its group."""
    found = locate(client, kinds)
    return {kind: kind in found for kind in kinds}


def locate(client: Client, kinds: Collection[str]) -> dict[str, Served]:
    """Those of the kinds that are served, each in the version that its group prefers."""
    wanted = {kind.partition(".")[2] for kind in kinds}
    groups = (client.get("/apis", timeout=TIMEOUT).get("groups") or ()) if wanted - {""} else ()
    versions = [each["groupVersion"] for g in groups if g["name"] in wanted for each in g["versions"]]
    versions += ["v1"] if "" in wanted else []
    found = {kind_id(v, name): each for v in reversed(versions) for name, each in discover(client, v).items()}
    return {kind: found[kind] for kind in kinds if kind in found}
