"""Sleep counts, schedules and idle rules."""

from django.db import models
from django.utils import timezone

from queues.core.zero import idle, schedule
from queues.core.zero.status import Why


class SleepMethod(models.TextChoices):
    # Writes the workload's count.
    SCALE = "scale"
    # Stops it in place, and writes nothing to the workload.
    HOLD = "hold"


class Schedule(models.Model):
    class Scope(models.TextChoices):
        WORKLOAD = "workload"
        NAMESPACE = "namespace"
        QUEUE = "queue"

    scope = models.CharField(max_length=16, choices=Scope)
    # A workload's key, which outlives the object being made again; or a namespace's or a queue's name.
    target = models.CharField(max_length=320)
    sleep = models.CharField(max_length=schedule.MAX_LENGTH)
    wake = models.CharField(max_length=schedule.MAX_LENGTH)
    time_zone = models.CharField(max_length=64, default="UTC")
    method = models.CharField(max_length=8, choices=SleepMethod, default="scale", db_default="scale")
    # What it sleeps down to.
    replicas = models.PositiveIntegerField(default=0, db_default=0)
    paused = models.BooleanField(default=False)
    # The time of the next change that has not been started.
    due = models.DateTimeField()
    # The change that was last started, and the keys of the workloads that it has yet to reach.
    last_action = models.CharField(max_length=8, blank=True)
    last_at = models.DateTimeField(null=True)
    remaining = models.JSONField(default=list)
    # What last went wrong with that change. Once the retries have worked, it goes back to `refusal`.
    problem = models.TextField(blank=True)
    # The last failure of that change that trying again would not mend.
    refusal = models.TextField(blank=True, default="", db_default="")
    # When a task should next look at it. A task claims it by moving this into the future.
    look_at = models.DateTimeField(db_index=True)

    class Meta:
        ordering = ["scope", "target", "id"]

    def __str__(self) -> str:
        return f"the schedule of the {self.scope} {self.target}"

    def as_core(self) -> schedule.Timetable:
        return schedule.Timetable(self.sleep, self.wake, self.time_zone)


class Sleep(models.Model):
    """The last time that we put a workload to sleep or woke it."""

    uid = models.CharField(max_length=253, primary_key=True)
    replicas = models.BigIntegerField()
    asleep = models.BooleanField(db_index=True)
    method = models.CharField(max_length=8, choices=SleepMethod, default="scale", db_default="scale")
    # What it slept down to.
    sleep_replicas = models.PositiveIntegerField(default=0, db_default=0)
    # False from just before we write to Karmada until we know that the write landed.
    confirmed = models.BooleanField()
    why = models.CharField(max_length=16, choices=[(each.value, each.value) for each in Why])
    who = models.CharField(max_length=150)
    schedule = models.ForeignKey(Schedule, null=True, on_delete=models.SET_NULL, related_name="+")
    changed = models.DateTimeField()

    def __str__(self) -> str:
        return self.uid


class IdleRule(models.Model):
    # The workload's key, which outlives the object being made again.
    workload = models.CharField(max_length=320, unique=True)
    query = models.TextField()
    threshold = models.FloatField(default=0)
    idle_seconds = models.PositiveIntegerField(default=900)
    # What it wakes to. Null is the count that it had, or 1.
    replicas = models.PositiveIntegerField(null=True)
    method = models.CharField(max_length=8, choices=SleepMethod, default="scale", db_default="scale")
    # What it sleeps down to.
    sleep_replicas = models.PositiveIntegerField(default=0, db_default=0)
    paused = models.BooleanField(default=False)
    # The object that `idle_since` and `done` are about. Empty until the first check.
    workload_uid = models.CharField(max_length=253, blank=True, default="", db_default="")
    checked_at = models.DateTimeField(null=True)
    # Null when the last check gave no number.
    value = models.FloatField(null=True)
    idle_since = models.DateTimeField(null=True)
    # What it has done in this idle or busy spell, so that it does it only once.
    done = models.CharField(max_length=8, blank=True)
    # The last thing that went wrong. It is current if `problem_at` is `checked_at`.
    problem = models.TextField(blank=True)
    problem_at = models.DateTimeField(null=True)
    # When it is next checked. A task claims it by moving this on, and an edit voids that claim.
    look_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        ordering = ["workload"]

    def __str__(self) -> str:
        return f"the idle rule of {self.workload}"

    def spell_of(self, uid: str) -> idle.Spell:
        """A workload that was deleted and made again starts afresh."""
        if self.workload_uid not in ("", uid):
            return idle.Spell(self.checked_at)
        return idle.Spell(self.checked_at, self.idle_since, self.done)


class Prometheus(models.Model):
    """Where idle rules are asked. It has one row, or none until an admin gives an address."""

    url = models.CharField(max_length=500)

    class Meta:
        verbose_name_plural = "Prometheus"

    def __str__(self) -> str:
        return self.url
