import pytest
from django.core.exceptions import ValidationError

from queues.models import Event, Hold, Queue
from queues.services import holds
from queues.services.queues import definitions
from tests import rows
from tests.services.support import ADMIN, refused

pytestmark = pytest.mark.django_db

FOLLOW = {"move_namespaces": True, "move_hold": True}


@pytest.fixture(autouse=True)
def a_held_queue():
    rows.queue("old", namespaces=["lab", "ml-*"])
    rows.queue("batch", namespaces=["ci"], capacity={"cpu": "4"})
    holds.hold(actor=ADMIN, scope="queue", target="old", why="incident")


def delete(**options):
    return definitions.delete(actor=ADMIN, name="old", **options)


def held():
    return dict(Hold.objects.values_list("target", "why"))


def test_by_default_nothing_follows_and_the_event_says_so():
    effects = ["New work from lab, ml-* goes to default, which has no limit.", "Its hold is lifted."]
    assert delete(move_to="batch") == effects
    assert Event.objects.get(action="queue deleted").text == " ".join(effects)
    assert (Queue.objects.get(name="batch").namespaces, held()) == (["ci"], {})


def test_the_namespaces_and_the_hold_can_follow_the_work():
    rows.workload(namespace="lab", queue="old")
    assert delete(move_to="batch", **FOLLOW) == [
        "batch takes 1 workload and any charge.",
        "New work from lab, ml-* goes to batch.",
        "batch takes its hold, which also stops the work that batch has already.",
        "New work that names old in its label will wait until that label is corrected.",
    ]
    assert (Queue.objects.get(name="batch").namespaces, held()) == (
        ["ci", "lab", "ml-*"],
        {"batch": "incident"},
    )


def test_default_is_not_given_a_list_that_would_shut_out_every_other_namespace():
    delete(move_to="default", **FOLLOW)
    assert Queue.objects.get(name="default").namespaces == []


def test_it_says_when_the_namespaces_would_close_an_open_queue():
    rows.queue("open")
    assert "it will refuse new work from all but these" in " ".join(delete(move_to="open", **FOLLOW))


def test_a_hold_does_not_replace_the_one_that_is_there():
    holds.hold(actor=ADMIN, scope="queue", target="batch", why="audit")
    assert "Its hold is lifted. batch keeps its own." in delete(move_to="batch", **FOLLOW)
    assert held() == {"batch": "audit"}


@pytest.mark.parametrize("option", FOLLOW)
def test_nothing_can_follow_to_no_queue(option):
    with refused(ValidationError, "Name a queue to take its"):
        delete(**{option: True})
