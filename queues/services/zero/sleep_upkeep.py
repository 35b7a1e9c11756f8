"""Keeping sleep records true when someone else wakes or deletes a workload."""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import F, OuterRef, Q, Subquery
from django.utils import timezone

from queues.core.admission.reasons import State
from queues.karmada.client import ApiError
from queues.karmada.scale import Scaler
from queues.models import Workload
from queues.models.zero import Sleep, SleepMethod
from queues.services.access import WORKER
from queues.services.edits import record
from queues.services.errors import Unavailable
from queues.services.history import pruning
from queues.services.karmada import connected
from queues.services.zero import by_hold, by_scale
from queues.services.zero.keeping import Keeper

BATCH = 100
# An unconfirmed write to Karmada that is older than this has either landed or been lost.
IN_FLIGHT = timedelta(minutes=2)


def notice_wakes() -> None:
    """Find sleepers that someone else has scaled up. Their wake stands. A hold ignores the count."""
    if not Sleep.objects.exists():
        return
    settled = Q(confirmed=True) | Q(changed__lt=timezone.now() - IN_FLIGHT)
    sleepers = Sleep.objects.filter(settled, asleep=True, method=SleepMethod.SCALE)
    kept = Subquery(sleepers.filter(uid=OuterRef("uid"), sleep_replicas__gt=0).values("sleep_replicas"))
    above = Workload.objects.filter(uid__in=sleepers.values("uid")).exclude(state=State.ZERO).alias(kept=kept)
    rows = list(above.filter(Q(kept__isnull=True) | Q(kept__lt=F("replicas")))[:BATCH])
    if not rows:
        return
    saved = sleepers.in_bulk([row.uid for row in rows])
    # The leader reports an outage of Karmada, and the next run tries again.
    with suppress(Unavailable), connected() as client:
        scaler = Scaler(client)
        for row in rows:
            if row.uid in saved and (replicas := _count(scaler, row, saved[row.uid])):
                _woken(row, saved[row.uid], replicas)


def _count(scaler: Scaler, workload: Workload, saved: Sleep) -> int:
    """Its count if that is above the one that it sleeps at, or else 0."""
    try:
        scale = scaler.read(by_scale.ref_of(workload))
        if not (scale and scale.replicas > saved.sleep_replicas):
            return 0
        if not saved.confirmed:
            Keeper(scaler.client, workload).withdraw(scale)
    except ApiError as error:
        if not error.status:
            raise
        return 0
    return scale.replicas


@transaction.atomic
def _woken(workload: Workload, saved: Sleep, replicas: int) -> None:
    unchanged = Sleep.objects.filter(uid=saved.uid, changed=saved.changed, asleep=True)
    if unchanged.update(asleep=False, replicas=replicas) and saved.confirmed:
        text = f"by someone else, who scaled it from {saved.sleep_replicas} to {replicas}"
        record(WORKER, "woken", text, queue=workload.home, workload=workload.key)


def prune() -> None:
    """Forget the counts of workloads that are gone."""
    now, present = timezone.now(), Workload.objects.values("uid")
    # An override is pruned by its age, and a long sleep must outlast a moment in which its binding is missing.
    by_hold.overrides().filter(uid__in=present).update(changed=now)
    if pruning.rows_are_complete():
        old = Sleep.objects.filter(changed__lt=now - pruning.KEEP_DECISIONS).exclude(uid__in=present)
        pruning.delete_in_batches(old.exclude(uid__in=by_hold.overrides().values("uid")))
