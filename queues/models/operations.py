"""What `doctor` and the metrics know beyond the leader's totals. Each row is made on first use."""

from django.db import models

from queues.models.singleton import Singleton


class Heartbeat(Singleton):
    """When a task last went all the way from beat, through the broker, to a worker."""

    at = models.DateTimeField()


class ReleaseTally(Singleton):
    """Releases, their waits and preemptions, summed so that the counts outlive the events that they came from."""

    last_event = models.BigIntegerField(default=0)
    # By queue name: {"seconds": the sum of the waits, "buckets": {upper bound: waits up to it}, "preemptions": n}.
    queues = models.JSONField(default=dict)
