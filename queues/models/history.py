from django.db import models
from django.utils import timezone


class Event(models.Model):
    """The audit trail, and each workload's timeline."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    # Empty for the worker.
    who = models.CharField(max_length=150, blank=True)
    # The worker's are waiting, released, refused, stopped, preempted, taken back, finished, deleted, zero and parked.
    action = models.CharField(max_length=32)
    # Empty for what concerns the whole federation.
    queue = models.CharField(max_length=253, blank=True)
    # A workload's key, if it concerns one.
    workload = models.CharField(max_length=320, blank=True)
    # That workload's uid, which tells it from an earlier one of the same name. Empty in older events.
    uid = models.CharField(max_length=253, blank=True, default="", db_default="")
    text = models.TextField(blank=True)
    # For a preemption: the key and the queue of the workload that got the room. `text` does not name that workload.
    for_workload = models.CharField(max_length=320, blank=True, default="", db_default="")
    for_queue = models.CharField(max_length=253, blank=True, default="", db_default="")
    # For a release: the seconds that it waited.
    waited = models.FloatField(null=True, blank=True)
    # For the event with which a workload ends: succeeded, failed or deleted.
    outcome = models.CharField(max_length=16, blank=True, default="", db_default="")

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["workload", "id"]), models.Index(fields=["queue", "at"])]

    def __str__(self) -> str:
        return f"{self.action} {self.workload or self.queue}".strip()


class Run(models.Model):
    """How long a job ran, which forecasts of like jobs rest on."""

    queue = models.CharField(max_length=253)
    job_family = models.CharField(max_length=600, db_column="likeness")
    seconds = models.FloatField()
    expected = models.FloatField(null=True)
    ended = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["job_family", "ended"], name="queues_run_likenes_20a1ca_idx")]

    def __str__(self) -> str:
        return f"{self.job_family} in {self.queue}"
