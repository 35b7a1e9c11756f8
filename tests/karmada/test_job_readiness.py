"""Adding and removing the reflection under the RBAC that we ship, and what `doctor` says of each state."""

import pytest

from dashboard.doctor import endings, readiness
from queues.core.objects.kinds import Kinds
from queues.karmada import job_readiness, paths
from queues.karmada.client import ApiError, Client
from tests.cluster import least_privilege

API = "config.karmada.io/v1alpha1"
EVERYTHING = "function ReflectStatus(obj) return obj.status or {} end"
NO_TERMINATING = "function ReflectStatus(obj) return {ready = obj.status.ready} end"


@pytest.fixture(scope="module")
def ours(plane):
    return Client(least_privilege(plane))


@pytest.fixture(autouse=True)
def admin(plane):
    yield plane.client
    plane.client.delete(paths.CUSTOMIZATIONS)
    plane.client.delete(paths.INTERPRETER_HOOKS)


def customize(admin, name, script, operation="statusReflection"):
    target = {"apiVersion": "batch/v1", "kind": "Job"}
    spec = {"target": target, "customizations": {operation: {"luaScript": script}}}
    body = {"apiVersion": API, "kind": "ResourceInterpreterCustomization", "metadata": {"name": name}}
    return admin.create(paths.CUSTOMIZATIONS, body | {"spec": spec})


def hook(admin, operation):
    rule = {"operations": [operation], "apiGroups": ["batch"], "apiVersions": ["*"], "kinds": ["Job"]}
    body = {
        "apiVersion": API,
        "kind": "ResourceInterpreterWebhookConfiguration",
        "metadata": {"name": "hook"},
    }
    admin.create(paths.INTERPRETER_HOOKS, body | {"webhooks": [{"rules": [rule]}]})


def test_doctor_says_what_is_lost_until_the_reflection_is_added(ours):
    before = readiness.finding(ours)
    assert before.level == "warning" and "--job-readiness" in before.remedy
    assert "cannot start looks started" in before.text and "terminating pods are not seen" in before.text

    assert job_readiness.add(ours) is None

    assert [each.level for each in (readiness.finding(ours), *endings.findings(ours, Kinds()))] == [
        "ok",
        "ok",
    ]
    assert [job_readiness.remove(ours), job_readiness.remove(ours)] == [True, False]
    assert readiness.finding(ours) == before


def test_adding_again_brings_our_script_up_to_date(ours, admin):
    job_readiness.add(ours)
    older = {"customizations": {"statusReflection": {"luaScript": NO_TERMINATING}}}
    admin.patch(job_readiness.PATH, {"spec": older})
    assert "--job-readiness" in readiness.finding(ours).remedy

    job_readiness.add(ours)

    assert job_readiness.find(ours).script == job_readiness.SCRIPT


@pytest.mark.parametrize("name", ["theirs", job_readiness.NAME])
def test_an_operators_script_is_neither_replaced_nor_removed(ours, admin, name):
    theirs = customize(admin, name, EVERYTHING)

    assert (job_readiness.add(ours).name, job_readiness.remove(ours)) == (name, False)

    assert list(admin.items(paths.CUSTOMIZATIONS)) == [theirs]
    assert readiness.finding(ours).level == "ok"


def test_an_operators_object_that_only_has_our_name_is_not_written_to(ours, admin):
    theirs = customize(admin, job_readiness.NAME, "-- theirs", "healthInterpretation")

    with pytest.raises(ApiError, match="already exists"):
        job_readiness.add(ours)

    assert admin.get(job_readiness.PATH) == theirs


def test_doctor_names_the_field_that_an_operators_script_leaves_out(ours, admin):
    customize(admin, "theirs", NO_TERMINATING)

    found = readiness.finding(ours)

    assert "looks started" not in found.text
    assert found.remedy.startswith("Copy status.terminating in") and "theirs" in found.remedy


@pytest.mark.parametrize("operation", ["InterpretStatus", "*"])
def test_an_operators_webhook_is_not_overruled(ours, admin, operation):
    hook(admin, operation)

    assert job_readiness.add(ours).name == "hook"

    assert admin.find(job_readiness.PATH) is None
    assert readiness.finding(ours).level == "unchecked"


def test_it_is_added_beside_interpreters_of_other_operations(ours, admin):
    customize(admin, "health", "-- theirs", "healthInterpretation")
    hook(admin, "Retain")

    assert job_readiness.add(ours) is None

    assert job_readiness.find(ours).ours
