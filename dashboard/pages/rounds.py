"""The work that polls share. While releases go on, every poll finds its page changed, and would draw it anew.

A round lasts as long as the pause between polls, or until an edit. In it the queue tree is read once, and each page is
drawn once for all who may see and do the same.
"""

import threading
import time
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace

from django.http import HttpRequest

from dashboard.pages import zones
from queues.models import Queue, Workload
from queues.services.access import COMMAND_LINE, Actor
from queues.services.queries.quota_view import IN_TREE, QuotaView

_latest: "Round | None" = None


class Round:
    def __init__(self, revision: int, facts: str, last: "Round | None" = None) -> None:
        """`facts` differ whenever a page might."""
        self.revision, self.facts, self._began = revision, facts, time.monotonic()
        self.drawings: dict[Hashable, bytes] = {}
        self._drawing: dict[Hashable, threading.Lock] = {}
        self._lock, self._is_read = threading.Lock(), False
        # Until this round reads its own, the last one's. Only its figures are out of date.
        self._tree: QuotaView | None = last._tree if last and last.revision == revision else None

    @property
    def age(self) -> float:
        return time.monotonic() - self._began

    def lock_for(self, audience: Hashable) -> threading.Lock:
        """Held while its page is drawn, so that polls that come meanwhile wait for that drawing."""
        return self._drawing.setdefault(audience, threading.Lock())

    def tree(self) -> QuotaView | None:
        """Of every queue. None while they are flat, as a page then reads only its own."""
        with self._lock:
            if not self._is_read and (self._tree or Queue.objects.filter(IN_TREE).exists()):
                others = Queue.objects.exclude(IN_TREE).values_list("name", flat=True)
                self._tree = QuotaView(COMMAND_LINE, queues=() if self._tree else others, like=self._tree)
            self._is_read = True
            return self._tree


def current(revision: int, pause: float) -> Round | None:
    found = _latest
    return found if found and found.revision == revision and found.age < pause else None


def begin(revision: int, facts: str) -> Round:
    global _latest
    _latest = Round(revision, facts, _latest)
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
