import pytest
import yaml

from queues.karmada import paths
from queues.sandbox import manifests, policies
from tests.kubectl.conftest import refusal, run
from tests.worker.conftest import karmada, worker  # noqa: F401
from tests.worker.stepped_worker import add_queue


@pytest.fixture(autouse=True)
def federation(server, worker, karmada):  # noqa: F811
    add_queue(cpu="4")
    karmada.put(paths.CLUSTER_POLICIES, policies.BUILT_IN)
    karmada.submit("busy", 3, labels={"karmada-queues/expected-runtime": "1h"})
    worker.settle()


def test_each_workload_is_described_in_the_order_given():
    jobs = [manifests.job("small", 1, {"cpu": "1"}), manifests.job("large", 2, {"cpu": "2"})]
    small, large = run("what-if -f - --check", yaml.safe_dump_all(jobs)).stdout.split("\n\n")
    assert " ".join(small.split()) == (
        "Name: job.batch/small in team Queue: team, at priority 0 Policy: sandbox "
        "Size: cpu=1 in 1 pod pods: 1 x cpu=1 Expected start: now"
    )
    assert "QueueFull: needs 4 cpu; team has 0 of 4 free" in large


def test_check_fails_for_work_that_would_never_start(home):
    (home / "job.yaml").write_text(yaml.safe_dump(manifests.job("huge", 5, {"cpu": "1"})))
    assert "NeverFits" in run("what-if -f job.yaml").stdout
    assert (
        run("what-if -f job.yaml --check", status=1).stderr
        == "error: job.batch/huge would not start: NeverFits\n"
    )


def test_a_namespace_that_disagrees_and_a_missing_file_are_refused():
    job = manifests.job("a", 1, None)
    job["metadata"]["namespace"] = "other"
    assert "in the namespace other, but -n says team" in refusal("what-if -n team -f -", yaml.safe_dump(job))
    assert "absent.yaml cannot be read" in refusal("what-if -f absent.yaml")
