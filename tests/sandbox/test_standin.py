from queues.sandbox import manifests
from queues.sandbox.standin import StandIn
from tests.sandbox.support import SMALL, ended_on, until


def test_a_job_with_no_runtime_takes_the_default(new_space, client):
    space = new_space()
    with StandIn(client, default_runtime=0.1):
        space.create(manifests.job("etl", 1, SMALL))
        space.binding("etl-job", ended_on)


def test_a_new_stand_in_catches_up_on_what_it_missed(new_space, client):
    space = new_space()
    with StandIn(client):
        for name in ("kept", "deleted"):
            space.create(manifests.deployment(name, 1, SMALL))
        kept = space.running("kept-deployment")["metadata"]["uid"]
        space.running("deleted-deployment")
    client.delete(space.path("Deployment", "deleted"))
    space.create(manifests.deployment("new", 1, SMALL))
    assert space.find("deleted-deployment")
    with StandIn(client):
        space.running("new-deployment")
        until(lambda: space.find("deleted-deployment") is None)
        assert space.find("kept-deployment")["metadata"]["uid"] == kept
