"""The registration's CEL, run by a real API server in front of the gate's real process."""

import json
import re
import secrets
from dataclasses import replace

import pytest
import urllib3

from queues import config
from queues.core import names
from queues.core.admission.context import GateSetup
from queues.core.objects import steering
from queues.karmada import installation, paths, registration
from queues.karmada.client import ApiError
from queues.karmada.registration import Address
from queues.sandbox.controlplane import free_port
from tests.builders import DIVIDED, DUPLICATED, component, new_binding
from tests.cluster import plane_fixture
from tests.e2e.stack import Stack, eventually

plane = plane_fixture("module")

SETUP = config.load({"KQ_GATE_KINDS": "Trainer.example.com", "KQ_KEEP_EMPTY_WORKLOADS": "true"}).gate
NOWHERE = Address("https://gate", b"")
SENTINEL = {"clusterNames": [names.EDIT_HELD_CLUSTER]}
HELD = {"scheduling": True, "dispatching": True, "dispatchingOnClusters": SENTINEL}
SUSPENDED = {"scheduling": True}

DEPLOYMENT = {"kind": "Deployment", "replicas": 4, "requests": {"cpu": "1"}}
DAEMONSET = {"kind": "DaemonSet", "replicas": 0}
REPLICASET = {"kind": "ReplicaSet", "api_version": "apps/v1"}
CUSTOM = {"kind": "Trainer", "api_version": "example.com/v1", "replicas": 0}
PARTS = {**CUSTOM, "kind": "Parts", "components": [component(2, cpu="2")]}
CONFIGMAP = {"kind": "ConfigMap", "replicas": 0}

EDIT = {"resource": {"resourceVersion": "2"}}
MOVE = {"placement": {"clusterAffinity": {"clusterNames": ["one", "two"]}}}


def requesting(**requests):
    return EDIT | {"replicaRequirements": {"resourceRequest": requests}}


class Gate:
    def __init__(self, client, stack):
        self.client, self.stack = client, stack
        self.address = Address(stack.gate_url, (stack.folder / "data/ca.pem").read_bytes())

    def calls(self):
        with urllib3.PoolManager(ca_certs=str(self.stack.folder / "data/ca.pem")) as pool:
            metrics = pool.request("GET", f"{self.address.url}/metrics").data.decode()
        return sum(map(float, re.findall(r"review_seconds_count\S+ (\S+)", metrics)))

    def create(self, namespace="default", **given):
        body = new_binding(f"w{secrets.token_hex(4)}", namespace=namespace, **given)
        return self.client.create(paths.bindings(namespace or names.CLUSTER_SCOPE), body)

    def running(self, **given):
        placed = {"suspension": None, "clusters": [{"name": "one", "replicas": 4}]}
        return self.update(self.create(**given), placed)

    def update(self, binding, spec, annotations=None, **query):
        meta = binding["metadata"]
        path = f"{paths.bindings(meta.get('namespace', names.CLUSTER_SCOPE))}/{meta['name']}"
        metadata = {"metadata": {"annotations": annotations}} if annotations else {}
        return self.client.patch(path, {"spec": spec, **metadata}, **query)


@pytest.fixture(scope="module")
def gate(plane, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("gate"), "") as stack:
        stack.start("gate")
        gate = Gate(plane.client, stack)
        installation.install(plane.client, SETUP, gate.address)
        yield gate


def hold(binding):
    """Its suspension, and what the gate recorded of the policy's."""
    recorded = binding["metadata"].get("annotations", {}).get(names.EDIT_HELD)
    return binding["spec"].get("suspension"), recorded and json.loads(recorded)


@pytest.mark.parametrize(
    ("given", "suspension"),
    [
        (DAEMONSET, SUSPENDED),
        (CUSTOM, SUSPENDED),
        ({**CUSTOM, "namespace": None}, SUSPENDED),
        ({"kind": "ReplicationController", "api_version": "v1", "replicas": 0}, SUSPENDED),
        ({"kind": "Job", "api_version": "batch.volcano.sh/v1alpha1", "replicas": 0}, SUSPENDED),
        ({"kind": "Job", "replicas": 0}, None),
        ({**CUSTOM, "api_version": "example.org/v1"}, None),
        ({**DAEMONSET, "placement": None}, None),
        (CONFIGMAP, None),
    ],
)
def test_a_kind_that_runs_pods_is_gated_though_its_binding_has_no_replicas(gate, given, suspension):
    assert hold(gate.create(**given)) == (suspension, None)


@pytest.mark.parametrize(
    ("given", "change", "expected"),
    [
        (DAEMONSET, EDIT, (HELD, {})),
        ({**CUSTOM, "namespace": None}, EDIT, (HELD, {})),
        (DEPLOYMENT, requesting(cpu="3"), (HELD, {})),
        (DEPLOYMENT, requesting(cpu="500m", memory="1Gi"), (HELD, {})),
        ({"kind": "Deployment"}, requesting(cpu="1"), (HELD, {})),
        (DEPLOYMENT, requesting(cpu="500m"), (None, None)),
        (PARTS, {"components": [component(3, cpu="1")]}, (HELD, {})),
        (PARTS, {"components": [component(1, cpu="4")]}, (None, None)),
        (DEPLOYMENT, EDIT | {"replicas": 5}, (SUSPENDED, None)),
        ({**DEPLOYMENT, "placement": DUPLICATED}, MOVE, (SUSPENDED, None)),
        (
            DEPLOYMENT,
            {"placement": {"replicaScheduling": {"replicaSchedulingType": "Duplicated"}}},
            (SUSPENDED, None),
        ),
        (PARTS, MOVE, (SUSPENDED, None)),
        (DAEMONSET, MOVE, (SUSPENDED, None)),
        (REPLICASET, MOVE, (SUSPENDED, None)),
    ],
)
def test_an_update_that_may_cost_more_is_held(gate, given, change, expected):
    assert hold(gate.update(gate.running(**given), change)) == expected


@pytest.mark.parametrize(
    ("given", "change"),
    [
        (DEPLOYMENT, EDIT),
        (DEPLOYMENT, EDIT | {"replicas": 2}),
        (DEPLOYMENT, MOVE),
        ({**DEPLOYMENT, "placement": DUPLICATED}, EDIT | {"replicas": 2}),
        ({**DEPLOYMENT, "placement": DUPLICATED}, {"placement": DIVIDED}),
        (REPLICASET, EDIT),
        (DAEMONSET, {"clusters": [{"name": "two"}]}),
        ({**DAEMONSET, "placement": None}, EDIT),
        ({**CONFIGMAP, "placement": DUPLICATED}, EDIT | MOVE),
    ],
)
def test_other_updates_do_not_even_call_the_gate(gate, given, change):
    binding = gate.running(**given)
    before = gate.calls()

    assert (hold(gate.update(binding, change)), gate.calls()) == ((None, None), before)


def test_an_edit_is_held_from_the_release_on_though_no_cluster_is_chosen_yet(gate):
    binding = gate.create(**DAEMONSET)
    assert hold(gate.update(binding, requesting(cpu="3") | MOVE)) == (SUSPENDED, None)

    gate.update(binding, {"suspension": {"scheduling": False}})
    assert hold(gate.update(binding, {"resource": {"resourceVersion": "3"}})) == (HELD, {})


def test_a_job_that_the_worker_has_marked_has_its_edits_held(gate):
    binding = gate.update(gate.running(), {}, {names.HOLD_EDITS: "true"})

    held = gate.update(binding, EDIT)

    assert (hold(held), held["metadata"]["annotations"][names.HOLD_EDITS]) == ((HELD, {}), "true")


def test_a_hold_outlasts_the_detectors_resets_and_records_the_policys_latest_suspension(gate):
    binding = gate.running(**DEPLOYMENT, suspension={"dispatching": True})
    raised = requesting(cpu="3") | {"suspension": {"dispatching": True}}
    assert hold(gate.update(binding, raised)) == (HELD, {"dispatching": True})

    for own in ({"dispatchingOnClusters": {"clusterNames": ["one"]}}, {}, {"dispatching": True}):
        reset = {"suspension": {"dispatching": None, "dispatchingOnClusters": None} | own}
        assert hold(gate.update(binding, reset)) == (HELD, own)
        assert hold(gate.update(binding, requesting(memory=f"{len(str(own))}Gi"))) == (HELD, own)

    release = {"suspension": {"scheduling": False, "dispatchingOnClusters": None}}
    released = gate.update(binding, release, {names.EDIT_HELD: None})
    assert hold(released) == ({"scheduling": False, "dispatching": True}, None)


def test_the_gate_does_not_take_its_own_hold_for_the_policys_when_it_is_called_again(gate):
    binding = gate.running(**DEPLOYMENT)
    before = gate.calls()

    # The webhook that keeps empty workloads changes the binding after the hold, so the hold is reinvoked.
    held = gate.update(binding, requesting(cpu="3") | {"replicas": None})

    assert (hold(held), held["spec"]["clusters"]) == ((HELD, {}), [{"name": "one"}])
    assert gate.calls() - before >= 3


def test_a_namespace_that_passes_scale_ups_passes_edits(gate):
    passing = {"name": "passing", "labels": {names.SCALE_UPS: "pass"}}
    gate.client.create(paths.NAMESPACES, {"metadata": passing})
    binding = gate.running(namespace="passing", **DAEMONSET)

    assert hold(gate.update(binding, requesting(cpu="3") | MOVE)) == (None, None)


def test_no_condition_fails_on_a_binding_that_lacks_optional_fields(gate):
    """A condition that fails is skipped silently while its webhook fails open, so here they all fail closed."""
    strict = registration.build(SETUP, gate.address)
    strict["metadata"]["name"] = "strict"
    for each in strict["webhooks"]:
        each["failurePolicy"] = "Fail"
    bare = {"resource": {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "a"}}
    shapes = [
        {},
        {"placement": {}},
        {"placement": {}, "suspension": {}, "clusters": [], "components": [], "replicaRequirements": {}},
        {"placement": {"replicaScheduling": {}}, "suspension": {"dispatchingOnClusters": {}}},
        {"placement": {}, "components": [{"name": "a", "replicas": 0}], **requesting()},
    ]
    absent = dict.fromkeys(key for shape in shapes for key in shape if key != "resource")
    binding = gate.running(**DAEMONSET)
    before = gate.calls()
    registration.put(gate.client, strict)

    def called_by_both():
        start = gate.calls()
        gate.update(binding, MOVE, dryRun="All")
        return gate.calls() - start >= 2

    try:
        eventually(called_by_both)
        for old in shapes:
            made = new_binding(f"w{secrets.token_hex(4)}", namespace="default") | {"spec": old | bare}
            made = gate.client.create(paths.bindings("default"), made)
            gate.update(made, {"suspension": None})
            gate.update(made, {"suspension": old.get("suspension")}, {names.EDIT_HELD: "{}"})
            for new in shapes:
                gate.update(made, absent | new, dryRun="All")
    finally:
        gate.client.delete(f"{paths.WEBHOOKS}/strict")
    assert gate.calls() > before


def test_with_the_gate_down_edits_pass_and_new_work_waits(gate):
    deployment, daemonset = gate.running(**DEPLOYMENT), gate.running(**DAEMONSET)
    down = replace(gate.address, url=f"https://127.0.0.1:{free_port()}")
    registration.put(gate.client, registration.build(SETUP, down))
    try:
        eventually(lambda: hold(gate.update(daemonset, EDIT, dryRun="All")) == (None, None))

        assert hold(gate.update(daemonset, EDIT | MOVE)) == (None, None)
        assert hold(gate.update(deployment, requesting(cpu="3") | {"replicas": 2})) == (None, None)
        with pytest.raises(ApiError, match="failed calling webhook"):
            gate.create(**DAEMONSET)
    finally:
        installation.install(gate.client, SETUP, gate.address)


def test_the_api_server_takes_the_longest_list_of_kinds(plane):
    group = ".".join(["g" * 62] * 4)
    kinds = " ".join(f"{'K' * 60}{index}.{group}" for index in range(config.MOST_GATE_KINDS))
    setup = config.load({"KQ_GATE_KINDS": kinds}).gate
    body = registration.build(setup, NOWHERE) | {"metadata": {"name": "longest"}}

    assert len(plane.client.create(paths.WEBHOOKS, body, dryRun="All")["webhooks"]) == 8


@pytest.mark.parametrize(
    "settings",
    [{}, {"KQ_GATE_SCALE_UPS": "off"}, {"KQ_GATE_ALL_KINDS": "on", "KQ_GATE_KINDS": "Trainer.example.com"}],
)
def test_a_registration_reads_back_as_the_settings_that_made_it(settings):
    setup = config.load(settings).gate

    assert registration.read(registration.build(setup, NOWHERE)) == setup


def test_turning_off_scale_ups_leaves_no_webhook_that_holds_an_update():
    built = registration.build(config.load({"KQ_GATE_SCALE_UPS": "off"}).gate, NOWHERE)

    assert [each["name"] for each in built["webhooks"]] == [
        registration.CREATIONS,
        registration.KINDS,
        registration.WEIGHTS,
        registration.STEERING,
    ]


@pytest.mark.parametrize("annotations", [{}, registration.build(SETUP, NOWHERE)["metadata"]["annotations"]])
def test_an_earlier_releases_registration_gates_no_kinds_even_after_a_rollback(annotations):
    earlier = registration.build(GateSetup(), NOWHERE) | {"metadata": {"annotations": annotations}}

    assert registration.read(earlier) == GateSetup()


STEERED = {names.STEERED: json.dumps({"pool": "h100", "avoids": ["one", "three"]})}
UNSTEERED = {"placement": {"clusterAffinity": None}}


def steered(gate, placement):
    ours = {"clusterAffinity": {"exclude": [steering.OURS, "three"]}}
    release = {"suspension": None, "clusters": [{"name": "one", "replicas": 4}], "placement": ours}
    return gate.update(gate.create(**DEPLOYMENT, placement=placement), release, STEERED)


@pytest.mark.parametrize("placement", [DIVIDED, DUPLICATED])
def test_steering_outlasts_an_edit_but_never_excludes_a_cluster_that_it_is_on(gate, placement):
    before = steered(gate, placement)

    after = gate.update(before, EDIT | UNSTEERED)

    assert (after["spec"]["placement"], hold(after)) == (before["spec"]["placement"], (None, None))


def test_a_new_policy_is_held_and_is_not_given_the_old_steering(gate):
    affinity = {"clusterNames": ["three"]}

    after = gate.update(
        steered(gate, DIVIDED), {"placement": {"clusterAffinity": affinity | {"exclude": None}}}
    )

    assert (after["spec"]["placement"]["clusterAffinity"], hold(after)) == (affinity, (SUSPENDED, None))


def test_steering_goes_with_its_annotation(gate):
    after = gate.update(steered(gate, DIVIDED), UNSTEERED, {names.STEERED: None})

    assert after["spec"]["placement"] == DIVIDED


def test_with_the_gate_down_only_a_reset_that_would_move_pods_is_refused(gate):
    weighted = {"replicaScheduling": DIVIDED["replicaScheduling"] | {"replicaDivisionPreference": "Weighted"}}
    packed = {"replicaScheduling": DIVIDED["replicaScheduling"] | {"replicaDivisionPreference": "Aggregated"}}
    moves, stays = steered(gate, weighted), steered(gate, packed)
    gate.stack.stop("gate")
    try:
        assert gate.update(stays, EDIT | UNSTEERED)["spec"]["placement"] == packed
        with pytest.raises(ApiError, match=registration.WEIGHTS):
            gate.update(moves, EDIT | UNSTEERED)
        assert gate.update(moves, UNSTEERED, {names.STEERED: None})["spec"]["placement"] == weighted
    finally:
        gate.stack.start("gate")
