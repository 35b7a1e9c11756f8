"""What the pages and the API say of sizes, against a worker that has charged the same workloads."""

from dataclasses import replace

import pytest

from queues.core import names
from queues.karmada import paths, registration
from queues.models import KindRule, Workload
from queues.models.observed import RUNNING
from queues.services.workloads import size_breakdown
from tests import rows
from tests.api.support import client_for
from tests.pages.reading import words
from tests.worker import conftest as fixtures
from tests.worker.memory_karmada import pod_template
from tests.worker.stepped_worker import add_queue, row
from tests.worker.test_sizes import SIDECAR, submit_unsized, workers

karmada, worker = fixtures.karmada, fixtures.worker


@pytest.fixture
def api(db):
    return client_for(rows.user("ada", role="admin"))


@pytest.fixture
def admin(db, client):
    client.force_login(rows.user(role="admin"))
    return client


@pytest.fixture
def size_of(worker, api, admin):
    """Gives the API's answer and the panel's words, having checked that the worker's demand is the same."""

    def read(name):
        worker.settle()
        path = f"workloads/{row(name).key}/"
        size = api.read(f"{path}size/")
        assert size["problem"] or size["demand"] == api.read(path)["demand"]
        return size, " ".join(words(admin.get(f"/{path}size/")).split())

    return read


def test_karmadas_figure_is_shown_only_where_it_differs(karmada, size_of):
    karmada.submit("plain", 2)
    karmada.submit("job", 2, spec={"template": pod_template(1, initContainers=[SIDECAR]), "completions": 5})
    size, panel = size_of("job")
    assert [(part["pods"], part["requests"]) for part in size["parts"]] == [(2, {"cpu": "2"})]
    assert (size["total"]["cpu"], size["karmada"]["cpu"], size["completions_left"]) == ("4", "2", 5)
    assert "Karmada's figure 2 cpu in 2 pods" in panel and "In all 4 cpu in 2 pods" in panel
    assert "Karmada's figure" not in size_of("plain")[1]


def test_what_goes_whole_to_several_clusters_is_told_how_to_choose_one(karmada, size_of):
    submit_unsized(karmada, "both", "PyTorchJob", workers(3), placement={})
    submit_unsized(karmada, "one", "PyTorchJob", workers(3))
    size, panel = size_of("both")
    assert (size["copies"], size["karmada"], size["demand"]["cpu"]) == (2, None, "6")
    assert "maxGroups: 1" in panel
    assert size_of("one")[0]["advice"] == []


def test_a_daemon_set_shows_its_nodes(karmada, size_of):
    submit_unsized(karmada, "agent", "DaemonSet", {}, placement={})
    size, panel = size_of("agent")
    assert (size["nodes"], size["advice"]) == (2, []) and "On each node 1 cpu in 1 pod" in panel


def test_an_unreadable_size_names_the_field(karmada, size_of):
    submit_unsized(karmada, "train", "PyTorchJob", workers("many"))
    size, panel = size_of("train")
    assert size["demand"] is None and "spec.pytorchReplicaSpecs.Worker.replicas" in panel


def test_only_the_owners_own_suspension_waits_for_its_owner(karmada, size_of):
    karmada.submit("job", 2, spec={"suspend": True})
    assert "once its owner resumes it" in size_of("job")[1]
    karmada.edit("job", {"metadata": {"annotations": {names.SUSPENDED: "spec.suspend"}}})
    assert not size_breakdown.of(row("job")).suspended


def test_without_karmada_the_size_is_unavailable(api, admin, settings, tmp_path):
    settings.KQ = replace(settings.KQ, kubeconfig=str(tmp_path / "missing"))
    path = f"workloads/{rows.workload().key}/size/"
    assert api.get(path).status_code == 503
    assert "Its size could not be read" in words(admin.get(f"/{path}"))


def test_work_that_its_owner_suspended_is_out_of_line_and_cannot_be_released(worker, karmada, api):
    karmada.submit("job", 2)
    worker.settle()
    karmada.edit("job", {"spec": {"suspend": True}})
    worker.settle()
    path = f"workloads/{row('job').key}/"
    shown = api.read(path)
    assert (shown["reason"], shown["position"], shown["eta"]["code"]) == (
        "OwnerSuspended",
        None,
        "not-in-line",
    )
    assert not Workload.objects.filter(RUNNING).exists()
    for force in (False, True):
        reply = api.post(f"{path}release/", {"force": force})
        assert reply.status_code == 409 and "cannot be released: its owner has suspended it" in reply.text


def test_a_charge_that_is_corrected_past_capacity_is_shown(worker, karmada, admin):
    add_queue(cpu=4)
    karmada.submit("web", 4, kind="Deployment")
    worker.settle()
    karmada.edit("web", {"spec": {"template": pod_template(1, initContainers=[SIDECAR])}})
    worker.settle()
    assert "Larger than released" in (overview := words(admin.get("/"))) and "is over capacity" in overview
    assert "Its queue is over capacity" in words(admin.get(f"/workloads/{row('web').key}/"))


def test_the_kinds_page_says_which_sized_kinds_the_gate_does_not_name(worker, karmada, admin):
    assert "not gated" not in words(admin.get("/zero/kinds/"))
    KindRule.objects.create(kind="Widget.example.com", size={"parts": [{"template": "spec.template"}]})
    page = words(admin.get("/zero/kinds/"))
    assert page.count("not gated") == 1 and "Add Widget.example.com to KQ_GATE_KINDS" in page

    [gate] = karmada.all(paths.WEBHOOKS)
    gate["metadata"]["annotations"][registration.GATED_KINDS] = "Widget.example.com"
    karmada.put(paths.WEBHOOKS, gate)
    page = words(admin.get("/zero/kinds/"))
    assert "KQ_GATE_KINDS" not in page and "Run karmada-queues install again" in page


@pytest.mark.parametrize(
    ("values", "usable", "why"),
    [
        ({"nodes": 4, "ready_nodes": 4}, {"cpu": "8"}, ""),
        ({"nodes": 4, "ready_nodes": 3}, {"cpu": "6"}, "ready nodes: 3 of 4"),
        ({"taints": [["repair", "", "NoSchedule"]]}, {}, "is tainted with repair"),
        ({"ready": False}, {}, "is not ready"),
        ({"terminating": True}, {}, "is leaving"),
    ],
)
def test_a_cluster_says_why_its_room_is_not_counted(api, admin, values, usable, why):
    rows.cluster(allocatable={"cpu": "8"}, **values)
    shown = api.read("clusters/member1/")
    assert (shown["usable"], bool(shown["why_not_counted"])) == (usable, bool(why))
    assert why in shown["why_not_counted"] and why in words(admin.get("/clusters/"))
