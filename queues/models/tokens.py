from django.db import models
from knox.models import AuthToken


class Token(AuthToken):
    """An API token, with a name to tell it from its owner's others. Only its hash is stored."""

    name = models.CharField(max_length=100)

    def __str__(self) -> str:
        return self.name
