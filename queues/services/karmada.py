"""Karmada, for the few requests that people's actions make directly."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from django.conf import settings

from queues.core.errors import UserError
from queues.karmada import paths
from queues.karmada.client import ApiError, Client, Json
from queues.models import Workload
from queues.services.errors import Unavailable


@cache
def _client(kubeconfig: str) -> Client:
    return Client(kubeconfig)


@contextmanager
def connected() -> Iterator[Client]:
    """The process's client. A failure that the caller does not handle becomes `Unavailable`."""
    try:
        yield _client(settings.KQ.kubeconfig)
    except (ApiError, UserError) as error:
        raise Unavailable(str(error)) from error


def live_binding(workload: Workload) -> Json:
    with connected() as client:
        raw = client.get(paths.binding(workload.namespace, workload.binding), timeout=3)
    raw["metadata"].pop("managedFields", None)
    return raw
