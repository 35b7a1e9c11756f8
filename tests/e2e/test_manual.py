"""The manual's emergency commands, run as they are printed."""

import os
import re
import subprocess

import pytest

from queues.core import names
from queues.karmada import paths, registration
from queues.sandbox import programs
from tests.cluster import ROOT

BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/operations.md").read_text(), re.DOTALL)
POLICY_SUSPENSIONS = [{}, {"dispatching": True}, {"dispatchingOnClusters": {"clusterNames": ["member1"]}}]


def printed(start):
    (block,) = (each for each in BLOCKS if each.startswith(start))
    return block


@pytest.fixture
def shell(plane, tmp_path):
    path = f"{programs.obtain('kubernetes-client')}{os.pathsep}{os.defpath}"
    return lambda script: subprocess.run(
        ["sh", "-ec", printed("edit_held=") + script],
        env={"PATH": path, "HOME": tmp_path, "KUBECONFIG": plane.kubeconfig},
        check=True,
    )


@pytest.fixture
def edited(stack, tenant, karmada):
    """A waiting Job, and no worker. Returns bindings with held edits, each with its policy's suspension."""
    stack.api("PATCH", "federation/", {"held": True})
    tenant.waits(tenant.job("waiting"), "FederationHeld")
    stack.stop("worker")
    made = {}
    for number, own in enumerate(POLICY_SUSPENSIONS):
        name = tenant.bare_binding(f"edited{number}", suspension=own, clusters=[{"name": "member1"}])
        raised = {"replicaRequirements": {"resourceRequest": {"cpu": "3"}}}
        held = karmada.patch(paths.binding(tenant.name, name), {"spec": raised})
        assert names.EDIT_HELD in held["metadata"]["annotations"]
        made[name] = own
    return made


def assert_lifted(tenant, edited, *, scheduling):
    for name, own in edited.items():
        binding = tenant.binding(name)
        assert binding["spec"]["suspension"] == {**own, "scheduling": scheduling}
        assert names.EDIT_HELD not in binding["metadata"].get("annotations", {})


def test_kubectl_alone_removes_the_gate_and_releases_everything(tenant, karmada, shell, edited):
    karmada.patch(paths.binding(tenant.name, "edited1-job"), {"spec": {"suspension": {"scheduling": False}}})

    shell(printed("kubectl delete "))

    assert (karmada.find(registration.PATH), tenant.suspended()) == (None, set())
    assert_lifted(tenant, edited, scheduling=False)


def test_one_workload_is_released_by_hand_while_the_gate_is_up(tenant, shell, edited):
    recipe = printed("release ").replace("NAMESPACE", tenant.name)

    shell("".join(recipe.replace("NAME", name) for name in edited))

    assert tenant.suspended() == {"waiting-job"}
    assert_lifted(tenant, edited, scheduling=False)


def test_a_rollback_lifts_held_edits_and_releases_nothing(tenant, shell, edited):
    shell(printed("for_bindings "))

    assert tenant.suspended() == {"waiting-job", *edited}
    assert_lifted(tenant, edited, scheduling=True)
