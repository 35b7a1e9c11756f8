import base64
import json

import pytest

from queues.core import names
from queues.gate import routes
from tests.builders import component, new_binding
from tests.recordings import names_in, needs_recordings, recorded

SUSPEND = [{"op": "add", "path": "/spec/suspension", "value": {"scheduling": True}}]
SUSPEND_BESIDE = [{"op": "add", "path": "/spec/suspension/scheduling", "value": True}]


def post(body, path=names.GATE_GROWTH, method="POST"):
    reply = routes.respond(method, path, body)
    return reply.status, json.loads(reply.body)


def patch_for(review, path=names.GATE_GROWTH):
    status, reply = post(json.dumps(review).encode(), path)
    assert (status, reply["response"]["allowed"], reply["response"]["uid"]) == (
        200,
        True,
        review["request"]["uid"],
    )
    return json.loads(base64.b64decode(reply["response"].get("patch", "W10=")))


def review(new, old=None):
    return {
        "request": {"uid": "1", "operation": "UPDATE" if old else "CREATE", "object": new, "oldObject": old}
    }


def sized(*counts):
    return new_binding(replicas=0, components=[component(count) for count in counts])


@pytest.mark.parametrize(
    ("new", "old", "patch"),
    [
        (new_binding(), None, SUSPEND),
        (new_binding(placement={}), None, SUSPEND),
        (new_binding(suspension={"dispatching": True}), None, SUSPEND_BESIDE),
        (sized(0, 2), None, SUSPEND),
        (sized(0, 0), None, []),
        (new_binding(replicas=0), None, []),
        (new_binding(placement=None), None, []),
        (new_binding(replicas=5), new_binding(replicas=4), SUSPEND),
        (new_binding(replicas=1), new_binding(replicas=0), SUSPEND),
        (sized(1, 4), sized(1, 3), SUSPEND),
        (new_binding(replicas=4), new_binding(replicas=4), []),
        (new_binding(replicas=3), new_binding(replicas=4), []),
    ],
)
def test_only_growth_is_suspended(new, old, patch):
    assert patch_for(review(new, old)) == patch


def test_with_all_kinds_gated_anything_new_with_a_placement_is_suspended():
    assert patch_for(review(new_binding(kind="ConfigMap", replicas=0)), names.GATE_EVERYTHING) == SUSPEND
    assert patch_for(review(new_binding(replicas=0, placement=None)), names.GATE_EVERYTHING) == []


def asking(replicas=1, **requests):
    return new_binding(replicas=replicas, requests=requests)


def made_of(*components):
    return new_binding(replicas=0, components=list(components))


@pytest.mark.parametrize(
    ("new", "old", "held"),
    [
        (asking(cpu="1001m"), asking(cpu="1"), True),
        (asking(cpu="1000m"), asking(cpu=1), False),
        (asking(cpu="1", memory="1"), asking(cpu="2"), True),
        (asking(1, cpu="2"), asking(8, cpu="1"), True),
        (asking(8, cpu="1"), asking(1, cpu="2"), False),
        (asking(), asking(cpu="1"), False),
        (asking(cpu="1e99"), asking(cpu="1"), True),
        (made_of(component(2, cpu="3")), made_of(component(2, cpu="2")), True),
        (made_of(component(3)), made_of(component(2)), True),
        (made_of(component(1, cpu="4")), made_of(component(2, cpu="2")), False),
        (made_of(component(1, cpu="3"), component(2)), made_of(component(1), component(2, cpu="2")), False),
    ],
)
def test_an_edit_is_held_only_if_a_request_rose(new, old, held):
    assert bool(patch_for(review(new, old), names.GATE_RAISE)) is held


def test_a_held_edit_records_the_policys_suspension_once():
    own = {"dispatching": False, "dispatchingOnClusters": {"clusterNames": ["one"]}}
    new = new_binding(suspension={"scheduling": False, **own})

    suspension, annotations = (
        step["value"] for step in patch_for(review(new, new_binding()), names.GATE_EDIT)
    )

    sentinel = {"clusterNames": [names.EDIT_HELD_CLUSTER]}
    assert suspension == {"scheduling": True, "dispatching": True, "dispatchingOnClusters": sentinel}
    assert annotations == {names.EDIT_HELD: json.dumps(own, separators=(",", ":"))}
    assert patch_for(review(new_binding(suspension=suspension), new_binding()), names.GATE_EDIT) == []


def test_a_changed_placement_suspends_scheduling_alone():
    assert patch_for(review(new_binding(placement={}), new_binding()), names.GATE_PLACEMENT) == SUSPEND
    assert patch_for(review(new_binding(), new_binding()), names.GATE_PLACEMENT) == []


RECORDED = {
    "create-components": SUSPEND,
    "create-configmap": [],
    "create-deployment": SUSPEND,
    "create-dispatching-suspended": SUSPEND_BESIDE,
    "update-by-scheduler": [],
    "update-scale-to-zero": [],
    "update-scale-up": SUSPEND_BESIDE,
}


@needs_recordings
def test_every_recorded_review_is_answered_rightly():
    assert {name: patch_for(recorded(f"reviews/{name}")) for name in names_in("reviews")} == RECORDED


@needs_recordings
def test_keeping_at_zero_acts_on_the_recorded_scale_to_zero_alone():
    patches = {name: patch_for(recorded(f"reviews/{name}"), names.GATE_KEEP) for name in RECORDED}

    removals = [{"op": "remove", "path": f"/spec/clusters/{index}/replicas"} for index in (0, 1)]
    assert {name: patch for name, patch in patches.items() if patch} == {
        "update-scale-to-zero": removals + SUSPEND_BESIDE
    }


@pytest.mark.parametrize(
    ("body", "given", "status"),
    [
        (b"not json", {}, 400),
        (b"[]", {}, 400),
        (b"[" * 100_000, {}, 400),
        (json.dumps(review(new_binding(replicas="many"))).encode(), {}, 400),
        (b"", {"method": "GET"}, 405),
        (b"{}", {"path": "/other"}, 404),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_refused_with_the_cause(body, given, status):
    got, reply = post(body, **given)

    assert (got, bool(reply["message"])) == (status, True)
