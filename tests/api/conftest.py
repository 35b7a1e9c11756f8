import pytest

from tests import rows
from tests.api.support import client_for


@pytest.fixture(autouse=True)
def _database(db):
    pass


@pytest.fixture
def api():
    """An admin's client. Paths are below /api/v1/."""
    return client_for(rows.user("ada", role="admin"))


@pytest.fixture
def manager():
    return client_for(rows.user("max", role="manager", queues=["research", "batch"]))


@pytest.fixture
def limited():
    return client_for(rows.user("lin", role="manager", queues=["research"], limited=True))
