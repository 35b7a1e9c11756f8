import itertools

import pytest

from queues.karmada import job_readiness, paths
from queues.sandbox import members
from queues.sandbox.standin import StandIn
from tests.cluster import plane_fixture
from tests.sandbox.support import KIND, MEMBER, Gate, Space

NUMBERS = itertools.count()

plane = plane_fixture("session")


@pytest.fixture(scope="session")
def client(plane):
    return plane.client


@pytest.fixture(scope="session")
def gate(plane):
    with Gate(plane) as gate:
        yield gate
        gate.shutdown()


@pytest.fixture(scope="module")
def standin(client):
    with StandIn(client, default_runtime=None) as standin:
        yield standin


@pytest.fixture
def new_space(client):
    """Makes namespaces in a federation of two equal members, and empties them afterwards."""
    for name, region in (("member1", "east"), ("member2", "west")):
        members.join(client, name, allocatable=MEMBER, labels={"region": region})
    made = []

    def make(name=None, labels=None):
        made.append(Space(client, name or f"space{next(NUMBERS)}", labels))
        return made[-1]

    yield make
    for space in made:
        for kind in KIND.values():
            client.delete(kind.collection(space.name))
        client.delete(space.policy_path(""))
        client.delete(paths.bindings(space.name))
    client.delete(paths.CLUSTERS)


@pytest.fixture
def space(new_space, standin):
    return new_space()


@pytest.fixture
def reflected(client):
    job_readiness.add(client)
    yield
    job_readiness.remove(client)


@pytest.fixture
def gated(new_space, standin, gate):
    yield new_space(labels={"gated": "true"})
    gate.refusing = False
