import gc

import pytest

from tests.cluster import plane_fixture
from tests.receivers import hook, mail  # noqa: F401

# The tests keep many objects for the whole run, and frequent collections would spend a sixth of it rescanning them.
gc.set_threshold(50_000)

plane = plane_fixture("module")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that uses `plane` or `federation`, even through another fixture, is marked `server`."""
    for item in items:
        if {"plane", "federation"} & set(item.fixturenames):
            item.add_marker("server")
