"""The sampled history behind the charts."""

from django.db import models


class Sample(models.Model):
    """A queue at one moment or, once thinned, its peaks over a stretch of time."""

    queue = models.CharField(max_length=253)
    at = models.DateTimeField()
    # The seconds that it stands for.
    span = models.PositiveIntegerField()
    used = models.JSONField()
    pending = models.PositiveIntegerField()
    releases = models.PositiveIntegerField()
    # The seconds that those releases had waited, in all and at most.
    waited = models.FloatField()
    longest_wait = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "at", "span"], name="one_sample_per_moment")]
        indexes = [models.Index(fields=["span", "at"])]

    def __str__(self) -> str:
        return f"{self.queue} at {self.at:%Y-%m-%d %H:%M:%S}"
