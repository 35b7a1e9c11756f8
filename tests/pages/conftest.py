from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from dashboard.pages.polling import Pace
from queues.models import Lease
from tests import rows


@pytest.fixture(autouse=True)
def leading(db):
    """A worker leads, and is in sync for as long as any test runs."""
    later = timezone.now() + timedelta(hours=1)
    Lease.objects.update(expires=later)
    rows.federation_status(synced_at=later)


@pytest.fixture(autouse=True)
def no_round(monkeypatch):
    """Polls share nothing with those of the test before."""
    monkeypatch.setattr("dashboard.pages.rounds._latest", None)
    monkeypatch.setattr("dashboard.pages.frame._pace", Pace())


@pytest.fixture
def sign_in(client):
    def as_role(role="admin", **access):
        client.force_login(User.objects.filter(username=role).first() or rows.user(role=role, **access))
        return client

    return as_role


@pytest.fixture
def admin(sign_in):
    return sign_in("admin")
