import pytest
from django.core.exceptions import PermissionDenied

from queues.models import Event, Override
from queues.services.queues import declarative, definitions, rerouting
from tests import rows
from tests.services.support import ADMIN, MANAGER, refused

pytestmark = pytest.mark.django_db

ML = {"name": "ml", "namespaces": ["ml-*"]}
FILE = b"queues: [{name: ml, namespaces: [ml-*]}]"


@pytest.fixture(autouse=True)
def web():
    rows.workload("elsewhere", state="running")
    rows.workload("waits", namespace="ml-1")
    rows.workload("done", namespace="ml-1", state="finished")
    return rows.workload("web", namespace="ml-1", kind="Deployment", state="running")


def pins():
    return dict(Override.objects.values_list("uid", "queue"))


def test_running_work_stays_where_it_is_unless_asked():
    definitions.create(actor=ADMIN, values=ML)
    assert pins() == {}


def test_a_queue_takes_the_running_work_and_held_scale_ups_of_its_namespaces(web):
    growing = rows.workload("grows", namespace="ml-2", charged={"cpu": "2"}, placed_replicas=2)
    said = []
    definitions.create(actor=ADMIN, values=ML | {"move_running": True}, tell=said.extend)
    assert pins() == {web.uid: "ml", growing.uid: "ml"}
    assert said == ["ml takes over 2 workloads from other queues."]
    assert Event.objects.get(workload=web.key).text == "into ml"


def test_work_that_was_never_released_needs_no_move(web):
    rows.workload("old", namespace="ml-1", state="running", flags="Adopted")
    definitions.create(actor=ADMIN, values=ML | {"move_running": True})
    assert pins() == {web.uid: "ml"}


def test_work_that_names_another_queue_of_its_namespace_stays(web):
    rows.queue("gpu", namespaces=["ml-*"], priority=-1)
    rows.workload("train", namespace="ml-1", queue="gpu", state="running")
    definitions.create(actor=ADMIN, values=ML | {"move_running": True})
    assert pins() == {web.uid: "ml"}


def test_work_that_an_operator_placed_elsewhere_stays(web):
    rows.queue("special")
    Override.objects.create(uid=web.uid, queue="special")
    definitions.create(actor=ADMIN, values=ML | {"move_running": True})
    assert pins() == {web.uid: "special"}


def test_work_that_was_moved_in_follows_its_namespace_again(web):
    definitions.create(actor=ADMIN, values=ML | {"move_running": True})
    rows.queue("one")
    definitions.update(actor=ADMIN, name="one", values={"namespaces": "ml-1", "move_running": True})
    assert pins() == {web.uid: "one"}


def test_only_an_admin_moves_work_in():
    with refused(PermissionDenied, "Only an admin"):
        rerouting.move_in(actor=MANAGER, queues=["research"])


def test_apply_says_what_it_leaves_and_moves_it_when_asked(web):
    said = []
    declarative.apply(actor=ADMIN, raw=FILE, tell=said.extend)
    declarative.apply(actor=ADMIN, raw=FILE, move_running=True, dry_run=True, tell=said.extend)
    assert said == [
        "ml leaves 1 workload charged to other queues. --move-running moves such work in.",
        "ml takes over 1 workload from other queues.",
    ]
    assert pins() == {}
    declarative.apply(actor=ADMIN, raw=FILE, move_running=True)
    assert pins() == {web.uid: "ml"}
