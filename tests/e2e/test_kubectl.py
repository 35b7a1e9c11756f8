"""The plugin as a process, beside a real API server and the real worker."""

import json
import subprocess
import sys

import yaml

from queues.sandbox import manifests
from tests import builders
from tests.e2e.conftest import MEMBERS
from tests.e2e.stack import clean_environment, eventually

CPU = {"cpu": "1"}


def plugin(tenant, *words, stdin=None):
    api = tenant.stack.api
    return subprocess.run(
        [sys.executable, "-c", "from queues.kubectl.main import main; main()", "-n", tenant.name, *words],
        env=clean_environment(KQ_URL=api.url, KQ_TOKEN=api.token),
        input=stdin,
        capture_output=True,
        text=True,
    )


def test_a_what_if_gives_what_the_worker_decides_once_the_manifests_are_applied(stack, tenant):
    stack.queue("research", capacity={"cpu": "6"}, namespaces=[tenant.name])
    tenant.policy("everywhere", placement=builders.DUPLICATED)
    eventually(lambda: stack.api.get("clusters/")["count"] == len(MEMBERS))
    bare = manifests.job("bare", 1, CPU)
    bare["spec"] = {
        "template": bare["spec"]["template"] | {"metadata": {"labels": {"karmada-queues/priority": "7"}}}
    }
    objects = [
        bare,
        manifests.pytorch_job("torch", 1, CPU),
        manifests.deployment("web", 3, CPU),
        manifests.job("lost", 1, CPU, labels={"karmada-queues/queue": "nowhere"}),
    ]

    answer = plugin(tenant, "what-if", "-f", "-", "-o", "json", stdin=yaml.safe_dump_all(objects))

    foretold = json.loads(answer.stdout)["workloads"]
    assert [entry["reason"] for entry in foretold] == ["", "QueueFull", "NeverFits", "UnknownQueue"]
    for raw, entry in zip(objects, foretold, strict=True):
        same = ("queue", "priority", "policy", "demand", "reason")
        tenant.shows(tenant.apply(raw), **{name: entry[name] for name in same})


def test_a_pipeline_learns_how_each_job_ended(stack, tenant):
    for name, failed in (("good", False), ("bad", True)):
        binding = tenant.job(name, labels={"step": name})
        assert plugin(tenant, "wait", "-l", f"step={name}", "--for", "running").returncode == 0
        uid = tenant.client.get(tenant.path_of(binding))["metadata"]["uid"]
        tenant.finish(binding, condition="Failed" if failed else "Complete")
        tenant.shows(binding, state="finished")
        tenant.client.delete(tenant.path_of(binding))
        assert plugin(tenant, "wait", f"job/{name}", "--uid", uid, "--for", "succeeded").returncode == failed
