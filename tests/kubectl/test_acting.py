import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from queues.models import Hold
from queues.services import accounts
from tests import rows
from tests.kubectl.conftest import refusal, run
from tests.worker.conftest import karmada, members, worker  # noqa: F401
from tests.worker.stepped_worker import add_queue, row, shown

pytestmark = pytest.mark.usefixtures("server")


def test_holding_and_resuming(monkeypatch, request):
    rows.workload("a", labels="sweep=7")
    rows.workload("b", labels="sweep=7")
    rows.workload("done", labels="sweep=7", state="finished")
    assert (
        run("hold -l sweep=7 --why 'late data' --until 2h").stdout == "job.batch/a held\njob.batch/b held\n"
    )
    for hold in Hold.objects.all():
        assert hold.why == "late data" and abs(hold.until - timezone.now() - timedelta(hours=2)).seconds < 600
    assert run("resume --all -o name").stdout.split() == ["job.batch/a", "job.batch/b"]
    assert not Hold.objects.exists()

    with monkeypatch.context() as patch:
        request.addfinalizer(time.tzset)
        patch.setenv("TZ", "JST-9")
        time.tzset()
        assert json.loads(run("hold queue/default --until '2100-01-01 09:00' -o json").stdout)["held"]
    assert Hold.objects.get().until == datetime(2100, 1, 1, tzinfo=UTC)


def test_a_refusal_fails_the_command_and_the_others_are_still_done(monkeypatch):
    user = rows.user("max", role="manager", queues=["research"])
    monkeypatch.setenv("KQ_TOKEN", accounts.create_token(user=user, name="test"))
    mine, _ = rows.workload("mine", queue="research"), rows.workload("theirs")
    result = run("hold job theirs absent mine", status=1)
    assert result.stdout == "job.batch/mine held\n"
    assert "job.batch/theirs: Only an admin or a manager" in result.stderr
    assert "job/absent was not found" in result.stderr
    assert Hold.objects.get().target == mine.uid


def test_nothing_is_done_to_all_unless_that_is_asked_for():
    rows.workload()
    for line in (
        "hold",
        "hold ''",
        "hold job ''",
        "hold job/",
        "hold -l ''",
        "hold -l ,",
        "hold job/job --all",
    ):
        refusal(line, status=2)
    assert "was not found" in refusal("hold jobs")
    assert "no unfinished workload" in refusal("hold -l a=b")
    assert "give a length" in refusal("hold job/job --until 18", status=2)
    assert "can only be held and resumed" in refusal("requeue queue/default", status=2)
    assert not Hold.objects.exists()


def test_requeue_sleep_and_wake_reach_the_members(worker, karmada, members):  # noqa: F811
    add_queue(cpu="8")
    karmada.submit("web", 3, kind="Deployment", labels={"app": "web"})
    worker.settle()

    assert run("sleep -l app=web --method hold --replicas 1").stdout == "deployment.apps/web put to sleep\n"
    worker.settle()
    assert (karmada.pods("web"), karmada.workload("web")["spec"]["replicas"]) == (1, 3)
    assert "Asleep:" in run("why web").stdout

    assert run("wake deploy/web").stdout == "deployment.apps/web woken\n"
    worker.settle()
    assert shown("web") == ("running", 3)

    attempts = row("web").attempts
    assert run("requeue deploy/web").stdout == "deployment.apps/web requeued\n"
    worker.settle()
    assert row("web").attempts == attempts + 1
