import json
import time

import pytest
import yaml
from django.utils import timezone

from queues.kubectl import api, main
from queues.models import Hold, Pool, Workload
from queues.models.forecast import Forecaster
from queues.services.forecast import forecaster
from tests import rows
from tests.api.support import Api
from tests.kubectl.conftest import refusal, run, table

pytestmark = pytest.mark.usefixtures("server")


@pytest.fixture
def work(server):
    rows.queue("default", capacity={"cpu": "2"})
    rows.queue_status(used={"cpu": "2"}, counts={"running": 2, "pending": 1})
    rows.running(
        "busy", released_at=timezone.now(), expected_runtime=3630, ready_replicas=1, labels="team=ml"
    )
    rows.workload("train", labels="team=ml,tier=a")
    rows.running("train", kind="Deployment", namespace="other")
    Forecaster.objects.get_or_create(pk=1)
    forecaster.make("", 0, time.thread_time())


def names(line):
    return run(f"{line} -o name").stdout.split()


def test_workloads_are_those_of_the_contexts_namespace_with_the_line_first(work):
    assert [row[:-1] for row in table("get workloads")] == [
        ["NAME", "QUEUE", "STATE", "REASON", "READY", "PLACE", "START"],
        ["job/train", "default", "pending", "QueueFull", "-", "1", "1h"],
        ["job/busy", "default", "running", "-", "1/1", "-", "-"],
    ]
    assert [row[0] for row in table("get wl -A --sort-by namespace")] == [
        "NAMESPACE",
        "other",
        "team",
        "team",
    ]
    assert "needs 1 cpu; default has 0 of 2 free" in run("get workloads -owide").stdout
    assert table("get job/train --show-labels --no-headers")[0][-1] == "team=ml,tier=a"


def test_kubectls_ways_to_name_things(work):
    for line in ("job/train", "job train", "jobs.batch/train", "Jobs.v1.batch train", "workloads train"):
        assert names(f"get {line}") == ["job.batch/train"], line
    for line in ("-n other get deploy", "get -n=other all", "get deployments --context play"):
        assert names(line) == ["deployment.apps/train"], line
    assert names("get jobs,deploy -A --state running") == ["job.batch/busy", "deployment.apps/train"]
    assert names("get wl -l 'team in (ml,web),!tier'") == ["job.batch/busy"]


def test_json_is_the_apis_own_reply_with_every_page(work, token, monkeypatch):
    own = Api(headers={"Authorization": f"Bearer {token}"})
    monkeypatch.setattr(api, "PAGE_SIZE", 1)
    assert json.loads(run("get wl -A -o=json").stdout) == own.read("workloads/", ordering="position")
    assert json.loads(run("get queues -o json").stdout) == own.read("queues/")
    assert yaml.safe_load(run("get job/train -o yaml").stdout) == own.read("workloads/team/train-job/")


def test_what_is_not_there_is_said_on_standard_error(work):
    assert refusal("get jobs -n empty", status=0) == "No jobs found in the namespace empty.\n"
    assert refusal("get job/trian -o json") == "error: job/trian not found in the namespace team\n"
    assert refusal("get queue nope") == "error: queue/nope not found\n"
    assert "Did you mean workloads?" in refusal("get wrokloads")
    assert "is not a label selector" in refusal("get wl -l 'a b'")
    assert "Choose from pending" in refusal("get wl --state waiting")
    assert "Give a namespace with -n" in refusal("get team/job/train", status=2)
    assert "Only workloads have labels" in refusal("get queues -l a=b", status=2)
    partly = run("get job/train job/gone -o name", status=1)
    assert (partly.stdout, "job/gone not found" in partly.stderr) == ("job.batch/train\n", True)


def test_queues_are_shown_as_a_tree():
    rows.department()
    rows.queue("vision", parent="research")
    Hold.objects.create(scope="queue", target="research", who="ada")
    assert run("get queues").stdout.splitlines() == [
        "NAME         STATUS       PRIORITY   PENDING   RUNNING   USED/CAPACITY",
        "default      open         0          0         0         -",
        "dept         open         0          0         2         cpu=7/8",
        "├─batch      open         0          0         1         cpu=6",
        "└─research   held         0          0         1         cpu=1",
        "  └─vision   held-above   0          0         0         -",
    ]
    assert table("get q batch -o wide --no-headers")[0][6:8] == ["cpu=4", "cpu=2"]


def test_a_watch_prints_only_what_changes(work, meanwhile):
    def interrupt():
        raise KeyboardInterrupt

    train = Workload.objects.filter(key="team/train-job")
    meanwhile += [lambda: None, lambda: train.update(state="running", reason=""), train.delete, interrupt]
    printed = run("get workloads -w", status=1).stdout
    assert [(row.split()[0], row.split()[2]) for row in printed.splitlines()] == [
        ("NAME", "STATE"),
        ("job/train", "pending"),
        ("job/busy", "running"),
        ("job/train", "running"),
        ("job/train", "deleted"),
    ]


def test_why_gives_the_reason_the_place_the_start_and_what_would_help(work):
    said = " ".join(run("why train").stdout.split())
    assert "Reason: QueueFull: needs 1 cpu; default has 0 of 2 free" in said
    assert "Place: 1 in default, 1 overall Expected start: in 1h " in said
    assert "What would help: Ask for less" in said
    assert "Reason" not in run("why job/busy").stdout
    assert "was not found in the namespace team" in refusal("why deploy/train")
    rows.running("train", kind="Deployment")
    assert "could be job.batch/train or deployment.apps/train" in refusal("why train")


def test_other_peoples_text_cannot_steer_the_terminal():
    rows.workload(reason="WorkloadHeld", detail="\x1b[2J\x9b\nfake")
    for line in ("why job", "get wl -o wide"):
        assert "held  [2J  fake" in run(line).stdout


def test_completion_offers_commands_options_and_names(work, monkeypatch):
    def offered(*words):
        *found, directive = main.completions(words)
        assert directive == main.NO_FILES
        return [each.split("\t")[0] for each in found]

    assert offered("wh") == ["what-if", "why"]
    assert offered("why", "") == ["job/busy", "job/train"]
    assert offered("-n", "other", "hold", "deploy/t") == ["deploy/train"]
    assert offered("get", "jobs", "busy", "") == ["train"]
    assert offered("get", "queue", "") == ["default"]
    assert offered("wait", "job/train", "--for", "r") == ["released", "running"]
    assert offered("get", "--context", "") == ["work", "play"]
    assert main.completions(["what-if", "-f", ""]) == [main.OFFER_FILES]
    monkeypatch.setenv("KQ_TOKEN", "wrong")
    assert offered("why", "") == []


def test_pools_and_a_queues_capacity_in_one():
    Pool.objects.create(name="h100", selector="gpu=h100")
    rows.cluster(labels={"gpu": "h100"}, allocatable={"cpu": "64", "pods": "100"})
    rows.queue("default", capacity={"cpu@h100": "8"})
    used = {"cpu": "5", "cpu@h100": "3"}
    rows.queue_status(used=used)
    rows.federation_status(used=used)
    assert table("get pools -o wide --no-headers") == [["h100", "1", "cpu=3/64", "-", "member1", "gpu=h100"]]
    assert table("get queues --no-headers")[0][-1] == "cpu@h100=3/8"
