from django.db import models


class SeenSteps(models.Model):
    """The ends of its steps that a workload has seen. Karmada forgets a step that is deleted, so only we know."""

    # The waiting workload's, so that this outlives a binding that is made again.
    uid = models.CharField(max_length=253, primary_key=True)
    # Each is [kind, name, uid, "succeeded" or "failed"].
    ends = models.JSONField()
    changed = models.DateTimeField()

    class Meta:
        verbose_name_plural = "seen steps"

    def __str__(self) -> str:
        return self.uid
