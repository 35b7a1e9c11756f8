import pytest

from queues.core.objects import reflection
from queues.core.objects.kinds import ENDINGS, Ending, Kinds, Rule

FLINK = "FlinkDeployment.flink.apache.org"


def condition(name, status="True"):
    return {"conditions": [{"type": name, "status": status}]}


@pytest.mark.parametrize(
    ("kind", "status", "ended"),
    [
        ("JobSet.jobset.x-k8s.io", condition("Completed"), True),
        ("JobSet.jobset.x-k8s.io", condition("Failed", "False"), False),
        ("JobSet.jobset.x-k8s.io", condition("Suspended"), False),
        ("BroadcastJob.apps.kruise.io", condition("Complete"), True),
        ("BroadcastJob.apps.kruise.io", {"phase": "failed"}, True),
        ("BroadcastJob.apps.kruise.io", {"phase": "paused"}, False),
        (FLINK, {"jobStatus": {"state": "FINISHED"}}, True),
        (FLINK, {"jobStatus": {"state": "RESTARTING"}}, False),
    ],
)
def test_an_end_is_read_from_the_status(kind, status, ended):
    assert Kinds().ending(kind, batch=True).met(status) is ended


def test_a_streaming_flink_job_is_a_service_unless_an_admin_gives_it_an_ending():
    own = Ending(path="jobStatus.state", values=("FINISHED",))
    assert (Kinds().ending(FLINK), Kinds({FLINK: Rule(ending=own)}).ending(FLINK)) == (None, own)


@pytest.mark.parametrize("kind", ENDINGS)
def test_a_default_karmada_shows_every_shipped_ending(kind):
    assert reflection.unreflected(kind, ENDINGS[kind]) == []


@pytest.mark.parametrize(
    ("body", "dropped"),
    [
        ("return obj.status or {}", []),
        ("return {conditions = obj.status.conditions}", []),
        ("if obj.status == nil then return {} end return {ready = obj.status.ready}", ["conditions"]),
        ("local s = obj.status return {ready = s.ready}", ["conditions"]),
        ("local s = obj.status s.extra = 1 return s", []),
    ],
)
def test_a_script_must_copy_the_field_or_the_whole_status(body, dropped):
    script = f"function ReflectStatus(obj) {body} end"
    assert reflection.unreflected("Job.batch", ENDINGS["Job.batch"], script) == dropped
