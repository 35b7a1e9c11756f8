import pytest

from queues.sandbox.controlplane import ControlPlane


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("sandbox")) as plane:
        yield plane
