import pytest

from queues.core.admission import remedies
from queues.core.admission.reasons import Reason
from tests import rows
from tests.api.support import refusal
from tests.worker.conftest import karmada, worker  # noqa: F401


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("team=ml", "a"),
        ("team==ML", "b"),
        ("team!=ml", "bcd"),
        ("team in (ml, ml_2),!example.com/tier", "c"),
        ("team notin (ml,ML)", "cd"),
        ("example.com/tier", "a"),
        ("example.com/tier=", "a"),
        ("tier", ""),
        ("team=ml.2", ""),
    ],
)
def test_a_selector_means_what_it_does_to_kubernetes(api, selector, expected):
    for name, labels in zip("abcd", ("example.com/tier=,team=ml", "team=ML", "team=ml_2", ""), strict=True):
        rows.workload(name, labels=labels)
    assert api.column("workloads/", selector=selector, ordering="name") == list(expected)


def test_labels_follow_the_workload_without_those_that_every_job_has(api, worker, karmada):  # noqa: F811
    karmada.submit(
        "train", labels={"team": "ml", "job-name": "train", "propagationpolicy.karmada.io/id": "1"}
    )
    worker.settle()
    assert api.column("workloads/", "labels") == [{"team": "ml"}]
    karmada.edit("train", {"metadata": {"labels": {"team": "web"}}})
    worker.settle()
    assert api.column("workloads/", selector="team=web") == ["train"]
    assert "is not kept" in refusal(api.get("workloads/", {"selector": "job-name=train"}), "selector")


def test_advice_follows_the_reason_and_the_flags(api):
    rows.workload(reason="OwnerSuspended", flags="BadPriority Adopted")
    [[unsuspend, correct]] = api.column("workloads/", "advice")
    assert "suspend field" in unsuspend and "karmada-queues/priority is not" in correct
    assert remedies.REMEDIES.keys() == set(Reason)
