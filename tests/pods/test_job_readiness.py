"""Karmada runs our status reflection, and a Job's status is still aggregated."""

from tests.e2e.stack import eventually
from tests.pods.manifests import job


def reported(tenant, name, *fields):
    entries = tenant.binding(name)["status"]["aggregatedStatus"]
    return [tuple(entry.get("status", {}).get(field) for field in fields) for entry in entries]


def test_a_job_on_two_members_reports_its_ready_pods_and_completes(reflected, tenant):
    tenant.runs(name := tenant.submit(job("etl", 2), [tenant.first, tenant.second]), 2)
    eventually(lambda: reported(tenant, name, "active", "ready", "terminating") == [(1, 1, 0)] * 2)
    eventually(lambda: tenant.karmada.get(tenant.paths[name])["status"]["active"] == 2)

    tenant.finish(name)

    tenant.shows(name, state="finished")
    eventually(lambda: "completionTime" in tenant.karmada.get(tenant.paths[name])["status"])
    status = tenant.karmada.get(tenant.paths[name])["status"]
    assert status["succeeded"] == 2 and "Complete" in [each["type"] for each in status["conditions"]]


def test_a_pod_that_cannot_start_is_active_and_not_ready(reflected, tenant):
    name = tenant.submit(job("stuck", pod={"schedulerName": "absent"}))

    eventually(lambda: reported(tenant, name, "active", "ready") == [(1, 0)])

    assert [pod["status"]["phase"] for _, pod in tenant.pods(name)] == ["Pending"]
