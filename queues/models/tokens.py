from django.db import models
from knox.models import AuthToken

from queues.models.access import Role


class Token(AuthToken):
    """An API token, with a name to tell it from its owner's others. Only its hash is stored."""

    name = models.CharField(max_length=100)
    # Limits below what its account may do. Empty for none.
    role = models.CharField(max_length=16, choices=Role, blank=True, default="", db_default="")
    # Names, and not keys: if a deleted queue left the list, a token with no queue left would have no limit.
    queues = models.JSONField(default=list, blank=True, db_default=[])

    def __str__(self) -> str:
        return self.name

    @property
    def limits(self) -> str:
        """In words. Empty if it has none."""
        queues = f"only {', '.join(self.queues)}" if self.queues else ""
        return "; ".join(filter(None, [self.role, queues]))
