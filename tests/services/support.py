from contextlib import contextmanager

import pytest
from django.core.exceptions import ValidationError

from queues.models import Event, Federation
from queues.services.access import Actor

ADMIN = Actor("ada", "admin")
MANAGER = Actor("max", "manager", frozenset({"research", "batch"}))
LIMITED = Actor("lin", "manager", frozenset({"research"}), limited=True)


def trail():
    return list(Event.objects.order_by("id").values_list("who", "action", "queue", "text"))


@contextmanager
def refused(kind, cause):
    """It raises, records nothing, and does not disturb the leader."""
    before = (trail(), Federation.load().revision)
    with pytest.raises(kind) as raised:
        yield
    assert cause in str(raised.value.message_dict if kind is ValidationError else raised.value)
    assert (trail(), Federation.load().revision) == before
