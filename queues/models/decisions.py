"""Operators' holds and overrides. They name a workload by uid, so they outlive a rebuild of its row."""

from django.db import models
from django.utils import timezone

from queues.core.admission import context
from queues.core.admission.reasons import Reason, State
from queues.core.quota import resources
from queues.models.observed import Workload


class Hold(models.Model):
    class Scope(models.TextChoices):
        FEDERATION = "federation"
        QUEUE = "queue"
        POLICY = "policy"
        WORKLOAD = "workload"

    scope = models.CharField(max_length=16, choices=Scope)
    # Empty for the federation; a queue's name; a policy's namespace/name; a workload's uid.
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
    # The federation's revision when this was written, so that the leader loads only what is new.
    revision = models.BigIntegerField(default=0, db_index=True)
    changed = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.uid

    def asks_to_release(self, workload: Workload) -> bool:
        """A request covers one wait, and no more than the workload wanted when it was made."""
        if not self.release_wait or workload.state != State.PENDING or workload.reason == Reason.RELEASING:
            return False
        same_wait = abs((self.release_wait - workload.since).total_seconds()) < 1e-3
        return same_wait and not resources.excess(workload.wants, self.release_wants)

    def as_core(self) -> context.Override:
        wait = self.release_wait.timestamp() if self.release_wait else None
        return context.Override(self.queue, self.priority, wait, self.release_wants, self.force)
