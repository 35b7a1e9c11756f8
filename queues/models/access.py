from django.conf import settings
from django.db import models

from queues.models.setup import Queue


class Role(models.TextChoices):
    VIEWER = "viewer"
    MANAGER = "manager", "Queue manager"
    ADMIN = "admin"


class Access(models.Model):
    """What an account may do. One without a row is a viewer of everything; a superuser is an admin."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="access")
    role = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)
    queues = models.ManyToManyField(Queue, blank=True, help_text="The queues that a manager acts on.")
    limited = models.BooleanField(default=False, help_text="Show nothing of the other queues.")

    class Meta:
        verbose_name_plural = "access"

    def __str__(self) -> str:
        return f"{self.user}: {self.role}"
