import pytest
from django.core.exceptions import ValidationError

from queues.models import KindRule
from queues.services.workloads import kinds
from tests.services.support import ADMIN, refused

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    "path", ["state.phase", ".state.phase", "status.state.phase", " .status.state.phase "]
)
def test_a_status_field_is_found_however_it_is_written(path):
    values = {"kind": "Widget.example.com", "ended_path": path, "ended_values": "Done, Failed"}
    ending = kinds.save(actor=ADMIN, values=values).as_core().ending
    assert [ending.met({"state": {"phase": phase}}) for phase in ("Failed", "Running")] == [True, False]


def test_half_an_ending_is_not_saved_over_a_whole_one():
    kinds.save(actor=ADMIN, values={"kind": "Widget", "ended_path": "phase", "ended_values": ["Done"]})
    with refused(ValidationError, "ended_path"):
        kinds.save(actor=ADMIN, values={"kind": "Widget", "ended_path": ""})
    assert KindRule.objects.get().ended_path == "phase"


@pytest.mark.parametrize("kind", ["job.batch", "Job.batch/v1", "Job..batch", "", None, "A." + "a" * 400])
def test_a_kind_is_written_as_kubectl_writes_it(kind):
    with refused(ValidationError, "PyTorchJob.kubeflow.org"):
        kinds.save(actor=ADMIN, values={"kind": kind})


def test_each_kind_is_listed_once_with_the_operators_rule_if_there_is_one():
    kinds.save(actor=ADMIN, values={"kind": "Job.batch", "workload": False})
    assert [rule.workload for rule in kinds.every() if rule.kind == "Job.batch"] == [False]
    assert (kinds.shipped("Job.batch").workload, kinds.shipped("Widget")) == (True, None)
