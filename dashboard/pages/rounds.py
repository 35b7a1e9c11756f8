"""The work that polls share. While releases go on, every poll finds its page changed, and would draw it anew.

A round lasts as long as the shortest pause, or until an edit. In it the queue tree is read once, and each page is
drawn once for all who may see and do the same.
"""

import threading
import time
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from functools import cached_property

from django.http import HttpRequest

from dashboard.pages import polling, zones
from queues.models import Queue, Workload
from queues.services.access import COMMAND_LINE, Actor
from queues.services.queries.quota_view import IN_TREE, QuotaView

_latest: "Round | None" = None


class Round:
    def __init__(self, revision: int, facts: str) -> None:
        """`facts` differ whenever a page might."""
        self.revision, self.facts, self._began = revision, facts, time.monotonic()
        self.drawings: dict[Hashable, bytes] = {}
        self._lock = threading.Lock()

    @property
    def age(self) -> float:
        return time.monotonic() - self._began

    def tree(self) -> QuotaView | None:
        """Of every queue. None while they are flat, as a page then reads only its own."""
        with self._lock:
            return self._tree

    @cached_property
    def _tree(self) -> QuotaView | None:
        if not Queue.objects.filter(IN_TREE).exists():
            return None
        return QuotaView(COMMAND_LINE, queues=Queue.objects.exclude(IN_TREE).values_list("name", flat=True))


def current(revision: int) -> Round | None:
    found = _latest
    return found if found and found.revision == revision and found.age < polling.LEAST_PAUSE else None


def begin(revision: int, facts: str) -> Round:
    global _latest
    _latest = Round(revision, facts)
    return _latest


def audience(request: HttpRequest, actor: Actor) -> Hashable:
    """All that a shared page may depend on."""
    return request.get_full_path(), request.COOKIES.get(zones.COOKIE), replace(actor, name="")


def quota(
    request: HttpRequest, actor: Actor, workloads: Collection[Workload] = (), queues: Iterable[str] = ()
) -> QuotaView:
    """A `QuotaView` to read from, which for a poll is that of its round."""
    names = {*queues, *(workload.queue for workload in workloads)}
    joined: Round | None = vars(request).get("round")
    if joined and (tree := joined.tree()) and names <= tree.queues.keys():
        return tree.seen_by(actor, workloads)
    return QuotaView(actor, workloads, names)
