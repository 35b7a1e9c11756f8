"""Recognising, parking and keeping workloads at zero."""

import pytest

from queues.karmada import paths
from queues.sandbox import manifests, members
from tests.e2e.conftest import MEMBERS, ROOM
from tests.e2e.stack import eventually


def clusters(tenant, binding):
    return sorted(each["name"] for each in tenant.binding(binding)["spec"].get("clusters", ()))


def zero(tenant, binding, **expected):
    def check():
        found = tenant.shows(binding, state="zero")["zero"]
        assert {name: found[name] for name in expected} == expected
        return found

    return eventually(check)


def join_and_settle(tenant, karmada):
    """The ConfigMap's arrival shows that the scheduler has heard of the new member."""
    witness = tenant.apply(manifests.config_map("settings", {"a": "b"}))
    members.join(karmada, "newcomer", allocatable=ROOM)
    eventually(lambda: "newcomer" in clusters(tenant, witness))


def test_a_parked_workload_stays_off_a_new_cluster_and_wakes_through_its_queue(stack, tenant, karmada):
    # A worker that has only just started would first see it already placed, and could not tell that it was born so.
    tenant.runs(probe := tenant.job("probe"))
    tenant.client.delete(tenant.path_of(probe))
    stack.queue("small", capacity={"pods": "1"}, namespaces=[tenant.name])
    web, doomed = tenant.deployment("web", 0, None), tenant.deployment("doomed", 0, None)
    zero(tenant, web, why="born", evidence="native", members="kept", wakes_to=None)
    zero(tenant, doomed, parked=True)

    join_and_settle(tenant, karmada)
    edit = {"spec": {"template": {"metadata": {"labels": {"edition": "2"}}}}}
    version = int(karmada.patch(tenant.path_of(web), edit)["metadata"]["resourceVersion"])
    eventually(lambda: int(tenant.binding(web)["spec"]["resource"]["resourceVersion"]) >= version)
    karmada.delete(tenant.path_of(doomed))

    assert clusters(tenant, web) == list(MEMBERS)
    eventually(lambda: [row["name"] for row in stack.api.get("workloads/?state=zero")["results"]] == ["web"])
    tenant.scale(web, 2)
    tenant.waits(web, "NeverFits")
    tenant.scale(web, 1)
    tenant.runs(web, charged={"pods": "1"})


def test_with_parking_off_it_spreads_and_is_shown_as_exposed(stack, tenant, karmada):
    web = tenant.deployment("web", 0, None)
    zero(tenant, web, parked=True)
    stack.start("worker", KQ_PARK_EMPTY_WORKLOADS="false")
    zero(tenant, web, members="exposed")

    join_and_settle(tenant, karmada)

    eventually(lambda: "newcomer" in clusters(tenant, web))


def test_scaling_to_zero_removes_it_unless_the_gate_keeps_it(stack, tenant):
    lost, kept, missed = (tenant.deployment(name, 4) for name in ("lost", "kept", "missed"))
    for each in (lost, kept, missed):
        tenant.runs(each)
    tenant.scale(lost, 0)
    assert "KQ_KEEP_EMPTY" in zero(tenant, lost, why="scaled", members="removed", wakes_to=4)["remedy"]

    stack.install(KQ_KEEP_EMPTY_WORKLOADS="true")
    for _ in range(3):
        before = clusters(tenant, kept)
        tenant.scale(kept, 0)
        zero(tenant, kept, members="kept")
        assert (clusters(tenant, kept), tenant.placed(kept)) == (before, 0)
        tenant.scale(kept, 4)
        tenant.runs(kept, placed_replicas=4)

    stack.kill("gate")
    tenant.scale(missed, 0)
    assert "did not keep it" in zero(tenant, missed, members="removed")["remedy"]


@pytest.mark.parametrize("keep", ["false", "true"])
def test_a_held_scale_up_that_goes_to_zero_stops_and_quick_flips_end_right(stack, tenant, karmada, keep):
    stack.install(KQ_KEEP_EMPTY_WORKLOADS=keep)
    stack.queue("small", capacity={"cpu": "8"}, namespaces=[tenant.name])
    tenant.runs(web := tenant.deployment("web", 4))
    tenant.scale(web, 10)
    tenant.waits(web, "NeverFits")

    tenant.scale(web, 0)
    tenant.shows(web, state="zero", flags=["Parked"], charged={})
    assert tenant.placed(web) == 0

    for last, charged in ((3, {"cpu": "3", "pods": "3"}), (0, {})):
        for replicas in (*(5, 0) * 8, 2, last):
            tenant.scale(web, replicas)
        tenant.shows(web, state="running" if last else "zero", replicas=last, charged=charged)
        stack.shows("queues/small/", used=charged)
        assert tenant.placed(web) == last


def test_a_custom_kind_is_recognised_by_each_test_in_turn(stack, tenant, karmada, request):
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
    }
    names = {"kind": "Gadget", "plural": "gadgets"}
    definition = {"group": "zero.example.com", "scope": "Namespaced", "names": names, "versions": [version]}
    crd, api = f"{paths.CRDS}/gadgets.zero.example.com", "zero.example.com/v1"
    karmada.create(paths.CRDS, {"metadata": {"name": "gadgets.zero.example.com"}, "spec": definition})
    request.addfinalizer(lambda: [karmada.delete(each) for each in (crd, f"{paths.CUSTOMIZATIONS}/gadget")])
    gadgets = paths.collection(api, "gadgets", tenant.name)
    eventually(lambda: bool(karmada.find(gadgets)))
    body = {"apiVersion": api, "kind": "Gadget", "metadata": {"name": "g"}, "spec": {"size": 0}}
    uid = karmada.create(gadgets, body)["metadata"]["uid"]
    resource = {"apiVersion": api, "kind": "Gadget", "name": "g", "uid": uid, "resourceVersion": "1"}
    binding = tenant.bare_binding("g", kind="Gadget", api_version=api, replicas=0, resource=resource)
    route = f"workloads/{tenant.name}/{binding}/"
    zero(tenant, tenant.deployment("later", 0, None), evidence="native")
    assert stack.api.request("GET", route).status == 404

    scale = {"scale": {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}}
    karmada.patch(crd, {"spec": {"versions": [version | {"subresources": scale}]}})
    zero(tenant, binding, evidence="scale")
    for action, given, size in (("wake", {"replicas": 2}, 2), ("sleep", None, 0)):
        stack.api("POST", f"{route}{action}/", given)
        assert karmada.get(f"{gadgets}/g")["spec"]["size"] == size

    counts = {
        "target": {"apiVersion": api, "kind": "Gadget"},
        "customizations": {"replicaResource": {"luaScript": "x"}},
    }
    kind = {"apiVersion": "config.karmada.io/v1alpha1", "kind": "ResourceInterpreterCustomization"}
    karmada.create(paths.CUSTOMIZATIONS, {**kind, "metadata": {"name": "gadget"}, "spec": counts})
    zero(tenant, binding, evidence="interpreter")

    requests = {"replicaRequirements": {"resourceRequest": {"cpu": "1"}}}
    karmada.patch(paths.binding(tenant.name, binding), {"spec": requests})
    zero(tenant, binding, evidence="binding")

    stack.api("POST", "kinds/", {"kind": "Gadget.zero.example.com", "workload": True})
    request.addfinalizer(lambda: stack.api("DELETE", "kinds/Gadget.zero.example.com/"))
    zero(tenant, binding, evidence="rule")
    stack.api("PATCH", "kinds/Gadget.zero.example.com/", {"workload": False})
    # With requests, Karmada would delete it from the members if it were unparked.
    zero(tenant, binding, evidence="binding", parked=True)
    karmada.patch(paths.binding(tenant.name, binding), {"spec": {"replicaRequirements": None}})
    eventually(lambda: stack.api.request("GET", route).status == 404 and binding not in tenant.suspended())
