"""Where notifications go, and what has yet to be sent there."""

from django.db import models

from queues.models.singleton import Singleton


class Destination(models.Model):
    # A queue's name. It covers that queue and all below it.
    queue = models.CharField(max_length=63)
    name = models.CharField(max_length=63)
    # Encrypted, as an address holds a password or a token. `service` is all that is shown of it.
    sealed_address = models.TextField()
    service = models.CharField(max_length=63)
    # Values of `queues.core.notices.Topic`.
    events = models.JSONField(default=list)
    long_wait_seconds = models.PositiveIntegerField(default=600)
    paused = models.BooleanField(default=False)

    # Each is a `queues.core.notices.Digest`: what has gathered, and what is on its way or awaits a retry.
    gathered = models.JSONField(default=dict)
    sending = models.JSONField(default=dict)
    # When to send next. Null while there is nothing to send. A sender claims the row by moving it.
    due = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)
    # Of the failures since the last success: how many, when the first was, and the last one's cause.
    failures = models.PositiveIntegerField(default=0)
    failing_since = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)
    # Totals: messages delivered, attempts that failed, and notices that were given up.
    sent = models.BigIntegerField(default=0)
    failed = models.BigIntegerField(default=0)
    dropped = models.BigIntegerField(default=0)

    class Meta:
        ordering = ["queue", "name"]
        constraints = [models.UniqueConstraint(fields=["queue", "name"], name="destination_name")]

    def __str__(self) -> str:
        return f"{self.name} of {self.queue}"


class NoticeCursor(Singleton):
    """The last event that was passed to the destinations. The row is made with the first destination."""

    last_event = models.BigIntegerField(default=0)


class Condition(models.Model):
    """Something that lasts, such as a workload being stuck. It is remembered so that it is told only once."""

    key = models.CharField(max_length=400, primary_key=True)
    since = models.DateTimeField()
    told = models.BooleanField(default=False)
    # Null while it lasts.
    ended = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.key
