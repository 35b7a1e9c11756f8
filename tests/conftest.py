import pytest

from tests.cluster import plane_fixture

plane = plane_fixture("module")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that uses `plane`, even through another fixture, needs no `server` mark of its own."""
    for item in items:
        if "plane" in item.fixturenames:
            item.add_marker("server")
