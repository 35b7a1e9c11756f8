"""What the next leader must know to carry on exactly where this one stops."""

from typing import Any

from django.db import models
from django.utils import timezone

from queues.core.admission import footprint, record
from queues.core.admission.reasons import Flag
from queues.core.quota import resources
from queues.core.scheduler.jobs import Turn
from queues.core.sharing import shared
from queues.core.stopping.run import NO_RUN, Run
from queues.models.singleton import Singleton


class Lease(Singleton):
    holder = models.CharField(max_length=300, blank=True)
    # Rises at each takeover. Every transaction of a leader checks that it is still its own.
    epoch = models.BigIntegerField(default=0)
    expires = models.DateTimeField(null=True)
    round = models.BigIntegerField(default=0)
    served = models.JSONField(default=list)
    # How far the last commit's view of Karmada went: its epoch, and the newest version that it had of each collection.
    # Also when patches were last sent.
    seen = models.JSONField(default=dict, db_default={})

    @property
    def is_held(self) -> bool:
        return self.expires is not None and self.expires > timezone.now()


class AdmissionRecord(models.Model):
    """`queues.core.admission.record.AdmissionRecord`, stored. Times are seconds since the epoch.

    A later format only adds columns and keys, and a reader ignores those that it does not know.
    """

    FORMAT = 2

    # The binding's: a binding that is made again starts a new wait.
    uid = models.CharField(max_length=253, primary_key=True)
    format = models.PositiveSmallIntegerField(db_default=1)
    waiting_since = models.FloatField(null=True)
    turn_since = models.FloatField(null=True)
    turn_round = models.BigIntegerField(null=True)
    reservation = models.JSONField(default=dict)
    granted = models.JSONField(default=dict)
    exception = models.CharField(max_length=32, blank=True)
    zero_since = models.FloatField(null=True)
    last_replicas = models.BigIntegerField(null=True)
    ended_at = models.FloatField(null=True)
    never_placed = models.BooleanField(db_default=False)
    placed_replicas = models.BigIntegerField(db_default=0)
    footprint = models.JSONField(db_default={})
    run = models.JSONField(db_default={})
    reserved_footprint = models.JSONField(db_default={})
    sized_at = models.JSONField(db_default=[])

    class Meta:
        db_table = "queues_ticket"

    def __str__(self) -> str:
        return self.uid

    @staticmethod
    def values_of(uid: str, source: record.AdmissionRecord) -> dict[str, object]:
        held = source.reservation
        return {
            "uid": uid,
            "format": AdmissionRecord.FORMAT,
            "waiting_since": source.waiting_since,
            "turn_since": source.turn and source.turn.since,
            "turn_round": source.turn and source.turn.round,
            "reservation": {**held._asdict(), "amount": {**held.amount}, "wants": {**held.wants}}
            if held
            else {},
            "granted": dict(source.granted),
            "exception": source.exception or "",
            "zero_since": source.zero_since,
            "last_replicas": source.last_replicas,
            "ended_at": source.ended_at,
            "never_placed": source.never_placed,
            "placed_replicas": source.placed_replicas,
            "footprint": source.footprint._asdict() if source.footprint else {},
            "reserved_footprint": source.reserved_footprint._asdict() if source.reserved_footprint else {},
            "sized_at": list(source.sized_at or ()),
            "run": {name: value for name, value in source.run._asdict().items() if value},
        }

    def as_core(self) -> record.AdmissionRecord:
        held = {name: value for name, value in self.reservation.items() if name in record.Reservation._fields}
        return record.AdmissionRecord(
            waiting_since=self.waiting_since,
            turn=None if self.turn_since is None else Turn(self.turn_since, self.turn_round or 0),
            reservation=record.Reservation(**{**held, "exception": _flag(held.get("exception"))})
            if held
            else None,
            granted=resources.interned(self.granted),
            exception=_flag(self.exception),
            zero_since=self.zero_since,
            last_replicas=self.last_replicas,
            ended_at=self.ended_at,
            never_placed=self.never_placed if self.format > 1 else self.last_replicas == 0,
            placed_replicas=self.placed_replicas,
            footprint=_footprint(self.footprint),
            sized_at=tuple(self.sized_at) or None,
            reserved_footprint=_footprint(self.reserved_footprint),
            run=Run(**{name: self.run[name] for name in Run._fields if name in self.run})
            if self.run
            else NO_RUN,
        )


def _footprint(stored: dict[str, Any]) -> footprint.Footprint | None:
    if not stored:
        return None
    known = {name: stored[name] for name in footprint.Footprint._fields if name in stored}
    known["per"], known["unit"] = footprint.Per(known["per"]), resources.interned(known["unit"])
    return shared(footprint.Footprint(**known))


def _flag(text: str | None) -> Flag | None:
    return next((flag for flag in Flag if flag == text), None) if text else None
