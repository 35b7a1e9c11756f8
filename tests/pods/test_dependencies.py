"""A job gets no pod until its steps' pods have succeeded."""

from queues.core import names
from tests.e2e.stack import eventually
from tests.pods.manifests import job


def after(name, steps):
    manifest = job(name)
    manifest["metadata"]["annotations"] = {names.AFTER: steps}
    return manifest


def test_a_job_runs_after_its_steps_and_a_deleted_success_counts_only_for_what_was_waiting(tenant):
    train = tenant.submit(after("train", "prepare, job/fetch"))
    assert "does not exist yet" in tenant.waits(train, reason="AwaitingDependency", position=None)["message"]
    for name in ("prepare", "fetch"):
        tenant.runs(tenant.submit(job(name)), 1)
    tenant.shows("prepare", dependents=[f"{tenant.name}/train-job"])

    tenant.finish("prepare")
    tenant.shows("prepare", outcome="succeeded")
    tenant.karmada.delete(tenant.paths["prepare"], propagationPolicy="Background")
    eventually(lambda: tenant.binding("prepare") is None)
    late = tenant.submit(after("late", "prepare"))
    tenant.waits(train, reason="AwaitingDependency", message="waits for job/fetch to succeed")

    tenant.finish("fetch")

    tenant.runs(train, 1)
    tenant.waits(late, reason="AwaitingDependency")
