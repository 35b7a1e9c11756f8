import pytest

from queues import config
from queues.core.errors import UserError


@pytest.mark.parametrize(
    ("text", "value"), [("1", True), (" True ", True), ("on", True), ("no", False), ("", False)]
)
def test_a_switch_is_read_as_people_write_it(text, value):
    assert config.load({"KQ_OBSERVE_ONLY": text}).observe_only is value


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("KQ_OBSERVE_ONLY", "ture", "expected true or false"),
        ("KQ_RELEASE_CONCURRENCY", "0", "from 1 to 64"),
        ("KQ_RELEASE_CONCURRENCY", "eight", "from 1 to 64"),
        ("KQ_NAMESPACE_SELECTOR", "team: ml", "not a label selector"),
        ("KQ_USAGE_LABELS", "team=ml", "a label's key"),
        ("KQ_USAGE_LABELS", "a b c d e f g h i j k", "at most 10"),
        ("KQ_OWN_NAMESPACE", "a' || true", "the name of a namespace"),
        ("KQ_GATE_KINDS", "trainers.example.com", "a kind and its group"),
        ("KQ_GATE_KINDS", "Trainer.example.com/v1", "a kind and its group"),
        ("KQ_GATE_KINDS", "A'] || true", "a kind and its group"),
        pytest.param("KQ_GATE_KINDS", " ".join(f"K{n}.io" for n in range(101)), "at most 100", id="many"),
    ],
)
def test_a_wrong_setting_is_named_with_what_is_expected(name, text, expected):
    with pytest.raises(UserError, match=f"{name}.*{expected}"):
        config.load({name: text})


def test_kinds_are_gated_by_name_unless_karmada_counts_them():
    gate = config.load({"KQ_GATE_KINDS": "Trainer.example.com, Sim.example.com"}).gate

    assert {"Trainer.example.com", "Sim.example.com", "DaemonSet.apps", "CronJob.batch"} <= gate.edited_kinds
    assert gate.kinds - gate.edited_kinds == {"ReplicaSet.apps", "CloneSet.apps.kruise.io"}
    assert not gate.kinds & {"Deployment.apps", "StatefulSet.apps", "Job.batch", "Pod"}
