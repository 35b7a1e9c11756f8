"""Operators' holds and overrides. They name a workload by uid, so they outlive a rebuild of its row."""

from datetime import datetime

from django.db import models
from django.utils import timezone

from queues.core.admission import context
from queues.core.admission.reasons import Reason, State
from queues.models.observed import Workload


class Hold(models.Model):
    class Scope(models.TextChoices):
        FEDERATION = "federation"
        QUEUE = "queue"
        POLICY = "policy"
        WORKLOAD = "workload"
        CLUSTER = "cluster"

    scope = models.CharField(max_length=16, choices=Scope)
    # Empty for the federation; a queue's or a cluster's name; a policy's namespace/name; a workload's uid.
    target = models.CharField(max_length=320, blank=True)
    who = models.CharField(max_length=150)
    why = models.CharField(max_length=500, blank=True)
    since = models.DateTimeField(default=timezone.now)
    until = models.DateTimeField(null=True, blank=True)
    # The `wording` of the hold that this one took the place of, if any.
    replaced = models.TextField(blank=True, default="", db_default="")
    # A held workload's key and queue when it was held. They name the hold once that workload is deleted.
    workload = models.CharField(max_length=320, blank=True, default="", db_default="")
    queue = models.CharField(max_length=63, blank=True, default="", db_default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "target"], name="one_hold_per_target")]

    def __str__(self) -> str:
        return f"{self.scope} {self.target}".strip()

    @property
    def version(self) -> int:
        """Differs after each change, so that a form can tell whether it still shows this hold."""
        return round(self.since.timestamp() * 1e6)

    @property
    def wording(self) -> str:
        """What follows the word "held"."""
        until = f" until {self.until:%Y-%m-%d %H:%M %Z}" if self.until else ""
        return f"by {self.who}{until}: {self.why}" if self.why else f"by {self.who}{until}"


class Override(models.Model):
    uid = models.CharField(max_length=253, primary_key=True)
    queue = models.CharField(max_length=63, blank=True)
    priority = models.IntegerField(null=True, blank=True)
    release_wait = models.DateTimeField(null=True, blank=True)
    release_wants = models.JSONField(default=dict, blank=True)
    force = models.BooleanField(default=False)
    release_after = models.DateTimeField(null=True, blank=True)
    # The `placed_at` of the run that is to be stopped and queued again.
    requeue_run = models.DateTimeField(null=True, blank=True)
    # Set while it sleeps by a hold: the replicas that it keeps.
    sleep_replicas = models.PositiveIntegerField(null=True, blank=True)
    # The federation's revision when this was written, so that the leader loads only what is new.
    revision = models.BigIntegerField(default=0, db_index=True)
    changed = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.uid

    def asks_to_release(self, workload: Workload) -> bool:
        """A request covers one wait, and no more than the workload wanted when it was made."""
        if workload.state != State.PENDING or workload.reason == Reason.RELEASING:
            return False
        since, released_at = _seconds(workload.since), _seconds(workload.released_at)
        return self.as_core().asks_to_release(since, released_at, workload.wants)

    def as_core(self) -> context.Override:
        return context.Override(
            queue=self.queue,
            priority=self.priority,
            release_wait=_seconds(self.release_wait),
            release_wants=self.release_wants,
            force=self.force,
            release_after=_seconds(self.release_after),
            requeue_run=_seconds(self.requeue_run),
            sleep_replicas=self.sleep_replicas,
        )


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
