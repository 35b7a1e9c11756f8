"""The right to lead. Its times are the database's, so the workers' clocks need not agree."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import orjson
from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now

from queues.core.scheduler.jobs import Round
from queues.models import Lease


class LeaseLost(Exception):
    """Another worker has taken over."""


class Term:
    """One unbroken time as leader."""

    def __init__(self, epoch: int, seconds: int, seen: dict[str, int], sent_at: float = 0) -> None:
        self.epoch, self.seconds = epoch, seconds
        # By collection, the newest version that any commit so far may rest on. Each commit stores these.
        self.seen = seen
        # When this term or an earlier one last committed patches, so no release is later. Each commit stores it.
        self.sent_at = sent_at

    @classmethod
    def begin(cls, seconds: int) -> "Term | None":
        lapsed = Lease.objects.filter(Q(expires=None) | Q(expires__lt=Now()))
        if not (last := lapsed.values_list("epoch", "expires").first()):
            return None
        epoch, expires = last
        taken = lapsed.filter(epoch=epoch).update(
            epoch=F("epoch") + 1,
            holder=f"{socket.gethostname()}:{os.getpid()}",
            expires=Now() + timedelta(seconds=seconds),
        )
        if not taken:
            return None
        # Read only now that the last leader can commit no more. A worker of an older release stores no versions,
        # so they count only if the very last term wrote them. A term that ended cleanly raised the epoch once more.
        seen = Lease.load().seen
        is_last = seen.get("epoch") in (epoch, epoch - 1 if expires is None else epoch)
        return cls(epoch + 1, seconds, seen["versions"] if is_last else {}, seen.get("sent_at", 0))

    def renew(self) -> None:
        if not self._ours().update(expires=Now() + timedelta(seconds=self.seconds)):
            raise LeaseLost

    def end(self) -> None:
        """Let a standby take over at once. The epoch rises, so nothing more of this term can commit."""
        self._ours().update(epoch=F("epoch") + 1, holder="", expires=None)

    def prepare_connection(self) -> None:
        """A leader that freezes inside a transaction must not keep the lease's row locked against a standby."""
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(
                    "SELECT set_config('idle_in_transaction_session_timeout', %s, false)",
                    [f"{self.seconds}s"],
                )

    def stored_round(self) -> Round:
        lease = Lease.load()
        return Round(lease.round, frozenset(lease.served))

    @contextmanager
    def transaction(self, round: Round) -> Iterator[None]:
        """Commits only while this term lasts, and stores the round and `seen`. The update holds off a takeover."""
        seen = orjson.dumps({"epoch": self.epoch, "versions": self.seen, "sent_at": self.sent_at})
        with transaction.atomic():
            # Every release waits for this, and a QuerySet would take longer to build than the query to run.
            with connection.cursor() as cursor:
                cursor.execute(
                    f"UPDATE {Lease._meta.db_table} SET round = %s, served = %s, seen = %s WHERE epoch = %s",
                    [round.number, orjson.dumps(sorted(round.served)).decode(), seen.decode(), self.epoch],
                )
                if not cursor.rowcount:
                    raise LeaseLost
            yield

    def _ours(self) -> QuerySet[Lease]:
        return Lease.objects.filter(epoch=self.epoch)
