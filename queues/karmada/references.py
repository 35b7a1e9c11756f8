"""Fetching the objects that a workload's size depends on, such as a TrainJob's runtime."""

from queues.core.objects.binding import Ref
from queues.core.sizing.fields import Lookup, Reference, UnreadableSize
from queues.karmada.client import ApiError, Client, Json
from queues.karmada.discovery import TIMEOUT, Served, discover


def lookup(client: Client) -> Lookup:
    served: dict[str, dict[str, Served]] = {}

    def find(reference: Reference) -> Json | None:
        api_version, kind = reference.api_version, reference.kind
        if kind not in served.get(api_version, ()):
            served[api_version] = discover(client, api_version)
        if kind not in served[api_version]:
            return None
        try:
            return client.find(served[api_version][kind].path(Ref(*reference)), timeout=TIMEOUT)
        except ApiError as error:
            if error.status == 403:
                raise UnreadableSize(kind, "the role karmada-queues-observe may not get it") from error
            raise

    return find
