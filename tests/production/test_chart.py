import json

import pytest
import yaml

from queues import config
from queues.karmada import paths
from queues.sandbox import crds
from tests.cluster import apply
from tests.production.support import CHART, settings_in, tool

SECRETS = dict.fromkeys(
    ("databaseUrl", "brokerUrl", "secretKey", "kubeconfig", "gateCaSeed", "metricsToken"), "s" * 32
)
EVERYTHING = {
    "existingSecret": "",
    "secrets": SECRETS,
    "settings": {"publicUrl": "https://queues.example.com"},
    "certificate": {"source": "cert-manager"},
    "gate": {"url": "https://192.0.2.7:8443", "tolerations": [{"operator": "Exists"}]},
    "ingress": {"enabled": True, "tlsSecret": "pages", "className": "nginx"},
    "monitoring": {"podMonitor": True, "alerts": True, "dashboard": True, "labels": {"release": "main"}},
}
GIVEN = {
    "certificate": {"source": "existingSecret", "existingSecret": "mine"},
    "installerSecret": "installer",
}


@pytest.fixture
def helm(tmp_path):
    def run(values, *words, **options):
        (tmp_path / "values.json").write_text(json.dumps(values))
        return tool("kubernetes-helm", "helm", *words, CHART, "-f", tmp_path / "values.json", **options)

    return run


@pytest.fixture
def render(helm):
    return lambda values, *words: list(
        filter(None, yaml.safe_load_all(helm(values, "template", "kq", *words).stdout))
    )


def containers(manifests):
    found = (
        each["spec"]["template"]["spec"]["containers"][0]
        for each in manifests
        if each["kind"] in ("Deployment", "Job")
    )
    return {
        each["name"]: each | {"env": {item["name"]: item.get("value") for item in each["env"]}}
        for each in found
    }


@pytest.mark.parametrize(("name", "values"), [("plain", {}), ("everything", EVERYTHING), ("given", GIVEN)])
def test_it_lints_and_an_api_server_takes_it_in_a_restricted_namespace(helm, render, plane, name, values):
    for group, kinds in {
        "cert-manager.io": ("Issuer", "Certificate"),
        "monitoring.coreos.com": ("PodMonitor", "PrometheusRule"),
    }.items():
        for kind in kinds:
            crds.install(plane.client, group=group, version="v1", kind=kind, plural=f"{kind.lower()}s")
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    plane.client.create(paths.NAMESPACES, {"metadata": {"name": name, "labels": labels}})
    helm(values, "lint", "--strict")

    made = [apply(plane.client, manifest) for manifest in render(values, "--namespace", name)]

    templates = [each["spec"]["template"] for each in made if each["kind"] in ("Deployment", "Job")]
    assert len(templates) == 7
    for template in templates:
        pod = {"metadata": {"name": "pod"}, "spec": template["spec"]}
        plane.client.create(paths.collection("v1", "pods", name), pod, dryRun="All")


@pytest.mark.parametrize("values", [{"existingSecret": "", "secrets": SECRETS}, EVERYTHING])
def test_rendering_again_with_no_cluster_to_look_at_changes_no_secret(render, values):
    assert render(values) == render(values, "--is-upgrade")


def test_every_setting_is_a_value(render):
    defaults = yaml.safe_load((CHART / "values.yaml").read_text())["settings"]
    filled = {key: "x" for key, value in defaults.items() if value == ""} | {
        key: ["x"] for key, value in defaults.items() if value == []
    }
    settings = filled | {"trustedProxies": 0, "publicUrl": "https://queues.example.com"}

    rendered = [*containers(render({"settings": settings})).values(), *containers(render(GIVEN)).values()]

    of_servers = settings_in("dashboard", "queues") - {"KQ_URL", "KQ_TOKEN"}
    assert {name for each in rendered for name in each["env"]} == of_servers | {"KUBECONFIG"}


def test_values_reach_the_processes_as_typed(render):
    gate = {"url": "https://gate.example:1", "extraEnv": [{"name": "KQ_LOG_LEVEL", "value": "debug"}]}
    settings = {"keepEmptyWorkloads": True, "namespaceSelector": "team in (a,b)", "queueKeys": ["a/b", "c"]}

    found = containers(render({"settings": settings, "gate": gate, "web": {"extraArgs": ["--threads=2"]}}))

    loaded = config.load({name: value or "" for name, value in found["install"]["env"].items()})
    assert (loaded.gate.keep_empty, loaded.queue_keys) == (True, ("a/b", "c"))
    assert loaded.gate.scope.covers("one", {"team": "b"}) and not loaded.gate.scope.covers("one", {})
    assert found["install"]["args"] == ["install", "--gate-url", "https://gate.example:1"]
    assert found["web"]["args"][-2:] == ["--", "--threads=2"]
    assert (found["gate"]["env"]["KQ_GATE_HOSTS"], found["gate"]["env"]["KQ_LOG_LEVEL"]) == (
        "gate.example",
        "debug",
    )
    assert {name for name in found if "KQ_DATABASE_URL" not in found[name]["env"]} == {
        "gate",
        "install",
        "uninstall",
    }


def test_job_readiness_is_a_flag_of_the_install_hook_alone(render):
    found = containers(render({"jobReadiness": True}))

    assert [name for name in found if "--job-readiness" in found[name]["args"]] == ["install"]


def test_observing_has_no_hook_that_writes_to_karmada(render):
    assert set(containers(render({"settings": {"observeOnly": True}}))) == {
        "web",
        "gate",
        "worker",
        "beat",
        "migrate",
    }


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"settings": {"keepEmptyWorkload": True}}, "keepEmptyWorkload"),
        ({"worker": {"replica": 3}}, "replica"),
        ({"gate": {"url": "http://gate.example"}}, "url"),
        ({"existingSecret": ""}, "secrets.databaseUrl"),
        ({"secrets": SECRETS}, "existingSecret"),
    ],
)
def test_a_wrong_value_is_named(helm, values, named):
    done = helm(values, "template", "kq", check=False)

    assert done.returncode == 1 and named in done.stderr
