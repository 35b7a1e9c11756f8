"""Idle room is lent, and taken back without loss."""

import pytest

from queues.core import names
from tests.e2e.stack import eventually
from tests.pods.manifests import PACKED, deployment, job


class Department:
    """A parent of 8 CPUs, whose teams share the tenant's namespace."""

    def __init__(self, tenant):
        self.tenant = tenant
        tenant.stack.queue(self.queue("dept"), capacity={"cpu": "8"})

    def queue(self, team):
        return f"{self.tenant.name}-{team}"

    def team(self, team, guarantee=0, **fields):
        self.tenant.stack.queue(
            self.queue(team),
            parent=self.queue("dept"),
            namespaces=[self.tenant.name],
            guarantee={"cpu": str(guarantee)} if guarantee else {},
            **fields,
        )

    def submit(self, team, workload, *args, min_replicas=None, **policy):
        marks = {names.MIN_REPLICAS: str(min_replicas)} if min_replicas else {}
        workload["metadata"] |= {"labels": {names.QUEUE: self.queue(team)}, "annotations": marks}
        return self.tenant.submit(workload, *args, **policy)


@pytest.fixture
def dept(tenant):
    return Department(tenant)


def succeeded(tenant, name):
    return sum(each["status"].get("succeeded", 0) for each in tenant.on_members(tenant.paths[name]).values())


def test_the_newest_borrower_stops_for_an_owner_and_resumes_with_its_progress(tenant, dept):
    dept.team("a", 4)
    dept.team("b", 4)
    claim, mounts = tenant.claim()
    older = {}
    for name in ("one", "two", "three"):
        older[name] = tenant.runs(dept.submit("a", job(name, 2)), 2)
    dept.submit("a", job("newest", 2, mounts, completions=8, backoffLimit=0), propagateDeps=True)
    tenant.runs("newest", 2)
    tenant.finish("newest")
    eventually(lambda: succeeded(tenant, "newest") == 2)
    tenant.runs("newest", 2)
    objects = tenant.uids(claim, tenant.paths["newest"])

    with tenant.at_most(8):
        tenant.runs(dept.submit("b", job("owner", 2)), 2)
        tenant.waits("newest", reason="Preempted", preempted_by=f"{tenant.name}/owner-job")
        assert {name: tenant.runs(name, 2) for name in older} == older

        tenant.finish("owner")
        tenant.runs("newest", 2)

    assert (succeeded(tenant, "newest"), tenant.uids(claim, tenant.paths["newest"])) == (2, objects)


def test_an_elastic_job_starts_with_what_fits_shrinks_in_place_and_grows_again(tenant, dept):
    dept.team("a")
    dept.team("b", 3)
    with tenant.at_most(8):
        first = tenant.runs(
            dept.submit("a", job("wide", 12, completions=40, backoffLimit=0), min_replicas=2), 8
        )
        copy = tenant.uids(tenant.paths["wide"])

        tenant.runs(dept.submit("b", job("owner", 3)), 3)
        assert tenant.runs("wide", 5) < first

        tenant.finish("owner")
        kept = tenant.runs("wide", 8)

    tenant.stack.api("PATCH", f"queues/{dept.queue('dept')}/", {"capacity": {"cpu": "12"}})
    assert tenant.runs("wide", 12) > kept
    tenant.shows("wide", state="running", attempts=1)
    assert tenant.uids(tenant.paths["wide"]) == copy


def test_an_elastic_service_on_two_clusters_keeps_the_same_pods_and_its_claims(tenant, dept):
    dept.team("a", elastic=True, preemptible="all")
    dept.team("b", 7)
    claim, mounts = tenant.claim()
    dept.submit("a", deployment("web", 10, **mounts), [tenant.first, tenant.second], propagateDeps=True)
    first = tenant.runs("web", {tenant.first: 4, tenant.second: 4})
    objects = tenant.uids(claim, tenant.paths["web"])

    with tenant.at_most(8):
        tenant.runs(dept.submit("b", job("three", 3)), 3)
        assert tenant.runs("web", 5) < first
        tenant.runs(dept.submit("b", job("four", 4)), 4)
        assert tenant.runs("web", 1) < first

        tenant.finish("three")
        tenant.runs("web", 4)
        tenant.finish("four")
        tenant.runs("web", {tenant.first: 4, tenant.second: 4})

    assert tenant.uids(claim, tenant.paths["web"]) == objects


def test_growth_that_passes_the_gate_takes_its_guarantee_back(tenant, dept):
    tenant.karmada.patch(
        f"/api/v1/namespaces/{tenant.name}", {"metadata": {"labels": {names.SCALE_UPS: "pass"}}}
    )
    dept.team("prod", 6)
    dept.team("batch")
    web = tenant.runs(dept.submit("prod", deployment("web", 2), None, PACKED), 2)
    first = tenant.runs(dept.submit("batch", job("first", 2)), 2)
    for name in ("second", "third"):
        tenant.runs(dept.submit("batch", job(name, 2)), 2)

    tenant.edit("web", replicas=6)

    assert tenant.runs("web", 6) > web
    for name in ("second", "third"):
        tenant.runs(name, 0)
        tenant.waits(name, reason="Preempted")
    tenant.keeps("first", first)


def test_a_service_that_cannot_be_preempted_does_not_borrow_what_is_promised(tenant, dept):
    dept.team("a", 2)
    dept.team("b", 6)

    tenant.waits(dept.submit("a", deployment("web", 4)), reason="CannotBorrow")

    tenant.runs(dept.submit("a", job("batch", 4)), 4)


def test_uninstall_gives_shrunk_and_preempted_work_all_that_it_asked_for(tenant, dept, stack):
    dept.team("a")
    dept.team("b", 6)
    tenant.runs(dept.submit("a", job("wide", 6, completions=40), min_replicas=2), 6)
    tenant.runs(dept.submit("a", job("whole", 2)), 2)
    tenant.runs(dept.submit("b", job("owner", 6)), 6)
    tenant.runs("whole", 0)
    kept = tenant.runs("wide", 2)

    stack.stop("worker")
    stack.command("uninstall")

    tenant.runs("whole", 2)
    assert tenant.runs("wide", 6) > kept
    assert names.SHRUNK not in tenant.binding("wide")["metadata"]["annotations"]
