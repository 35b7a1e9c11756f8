from functools import partial

import pytest

from queues.models import Event, Workload
from queues.sandbox.controlplane import free_port
from tests import rows
from tests.kubectl.conftest import refusal, run

pytestmark = pytest.mark.usefixtures("server", "meanwhile")


def becomes(name="train", **values):
    return partial(Workload.objects.filter(name=name).update, reason="", **values)


def goes(row, outcome):
    def step():
        Event.objects.create(workload=row.key, uid=row.uid, action="finished", outcome=outcome)
        row.delete()

    return step


@pytest.mark.parametrize(("condition", "steps"), [("released", 2), ("running", 4), ("succeeded", 5)])
def test_it_ends_at_the_step_that_meets_the_condition(meanwhile, condition, steps):
    meanwhile += [
        partial(rows.workload, "train"),
        becomes(state="released"),
        becomes(state="running", ready_replicas=0),
        becomes(ready_replicas=1),
        becomes(state="finished", outcome="succeeded"),
    ]
    result = run(f"wait job/train --for={condition}")
    assert (result.stdout, len(meanwhile)) == (f"job.batch/train {condition}\n", 5 - steps)
    assert result.stderr.startswith("job.batch/train is pending as QueueFull: needs 1 cpu")


def test_a_failure_ends_the_wait_for_success_at_once(meanwhile):
    rows.workload("train")
    rows.workload("slow")
    meanwhile += [becomes(state="finished", outcome="failed"), pytest.fail]
    assert refusal("wait job slow train --for succeeded --timeout 2h").endswith(
        "error: job.batch/train failed\n"
    )
    assert run("wait job/train --for finished").stdout == "job.batch/train failed\n"


def test_a_timeout_says_what_it_still_waited_for():
    rows.workload("train")
    said = refusal("wait job/train job/absent --for running --timeout 2s", status=3)
    assert "error: timed out waiting for running: job.batch/train is pending as QueueFull" in said
    assert "job/absent was not found in the namespace team" in said
    assert "timed out" in refusal("wait -l nothing --for finished --timeout 0", status=3)


def test_a_job_that_is_deleted_is_judged_by_its_history(meanwhile):
    meanwhile.append(goes(rows.running("brief"), "succeeded"))
    assert run("wait brief --for succeeded").stdout == "job.batch/brief succeeded\n"

    meanwhile.append(goes(rows.running("train"), "deleted"))
    assert "was deleted before it finished" in refusal("wait train --for finished")


def test_a_later_workload_of_the_same_name_does_not_stand_in(meanwhile):
    first = rows.running("train")
    meanwhile.append(
        lambda: (goes(first, "failed")(), rows.workload("train", state="finished", outcome="succeeded"))
    )
    assert "failed" in refusal("wait train --for succeeded")


def test_a_uid_passes_over_an_earlier_run_and_finds_one_that_is_gone(meanwhile):
    rows.workload("train", state="finished", outcome="succeeded")
    meanwhile.append(becomes(uid="new", outcome="failed"))
    assert "failed" in refusal("wait job/train --uid new --for succeeded")

    goes(rows.running("brief", uid="gone"), "succeeded")()
    assert run("wait job/brief --uid gone --for succeeded --timeout 0").stdout == "job/brief succeeded\n"
    assert "--uid takes a uid" in refusal("wait job/brief --uid '' --for succeeded", status=2)


def test_a_selector_waits_for_all_that_match(meanwhile):
    for name in "ab":
        rows.workload(name, labels="sweep=7")
    rows.workload("unrelated")
    meanwhile += [becomes(name, state="finished", outcome="succeeded") for name in "ba"]
    assert run("wait jobs -l sweep=7 --for succeeded").stdout.split()[::2] == ["job.batch/b", "job.batch/a"]


def test_an_outage_is_waited_out_but_a_refused_token_is_not(meanwhile, monkeypatch):
    monkeypatch.setenv("KQ_TOKEN", "wrong")
    assert refusal("wait train --for running").count("\n") == 1
    monkeypatch.setenv("KQ_URL", f"http://127.0.0.1:{free_port()}")
    warning, error = refusal("wait train --for running").splitlines()
    assert warning.endswith("Trying again.") and "did not answer" in error


def test_bad_usage():
    for line in ("wait --for running", "wait job/a -l x --for running", "wait job/a", "wait a --for done"):
        refusal(line, status=2)
    assert "is not a duration" in refusal("wait a --for running --timeout soon", status=2)


def test_a_step_that_failed_ends_the_wait_for_what_comes_after_it():
    rows.workload("train", reason="DependencyFailed", detail="prepare failed")
    assert "prepare failed" in refusal("wait train --for released --timeout 2h")
