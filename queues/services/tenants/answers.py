"""Karmada's answers about tenants, kept briefly in this process's memory. Of a token, only a hash is kept."""

import hashlib
import logging
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache

from queues.karmada import discovery, reviews
from queues.karmada.client import Client
from queues.karmada.reviews import Action, Identity
from queues.services import karmada
from queues.services.errors import Unavailable

# Access reviews in flight for one request.
CONCURRENCY = 8

Answer = TypeVar("Answer")

log = logging.getLogger(__name__)
memory = LocMemCache(__name__, {"OPTIONS": {"MAX_ENTRIES": 100_000}})
_UNKNOWN = object()


def identity_of(token: str) -> Identity | None:
    return _remembered(reviews.identify, token, settings.KUBERNETES_AUDIENCE)


def is_remembered(token: str) -> bool:
    return memory.has_key(_key(reviews.identify, token, settings.KUBERNETES_AUDIENCE))


def resource_of(api_version: str, kind: str) -> str:
    """The kind's plural, as RBAC names it. Empty if Karmada does not serve it."""
    served = _remembered(discovery.discover, api_version).get(kind)
    return served.plural if served else ""


def allowed(identity: Identity, actions: Collection[Action]) -> set[Action]:
    """Those of the actions that this user may do."""
    known = {action: memory.get(_key(reviews.allows, identity, action)) for action in actions}
    if unknown := [action for action, answer in known.items() if answer is None]:
        # The first failure cancels the reviews that have not begun.
        with ThreadPoolExecutor(CONCURRENCY) as pool:
            answers = pool.map(lambda action: _remembered(reviews.allows, identity, action), unknown)
            known.update(zip(unknown, answers, strict=True))
    return {action for action, answer in known.items() if answer}


def _remembered(ask: Callable[..., Answer], *question: Any) -> Answer:
    key = _key(ask, *question)
    answer: Answer = memory.get(key, _UNKNOWN)
    if answer is _UNKNOWN:
        answer = _asked(lambda client: ask(client, *question))
        memory.set(key, answer, settings.KUBERNETES_CACHE_SECONDS)
    return answer


def _asked(ask: Callable[[Client], Answer]) -> Answer:
    try:
        with karmada.connected() as client:
            return ask(client)
    except Unavailable as error:
        # The cause has Karmada's address and our account's name, and the caller may be anyone.
        log.warning("A Kubernetes token could not be checked: %s", error)
        raise Unavailable(
            "Karmada could not check your Kubernetes token or its permissions. Try again. "
            "If this lasts, an admin can run karmada-queues doctor."
        ) from error


def _key(ask: Callable[..., object], *question: Any) -> str:
    return hashlib.sha256(repr((ask.__name__, question)).encode()).hexdigest()
