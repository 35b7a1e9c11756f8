from dataclasses import replace

import pytest
from django.core.exceptions import ValidationError

from queues.karmada import paths
from queues.models import KindRule
from queues.services.workloads import kind_preview, kinds
from tests import rows
from tests.cluster import least_privilege
from tests.pages.reading import words
from tests.services.support import ADMIN

pytestmark = pytest.mark.django_db
KIND = "Deployment.apps"
RULE = {"parts": [{"name": "web", "template": "spec.template", "count": "spec.replicas"}]}
TYPO = "parts:\n- template: spec.template\n  count: spec.replica"


@pytest.fixture(scope="module")
def kubeconfig(plane):
    for name, replicas in (("first", 2), ("second", 3)):
        container = {"name": "main", "image": "app", "resources": {"limits": {"cpu": "2"}}}
        template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
        spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
        plane.client.create(
            paths.collection("apps/v1", "deployments", "default"), {"metadata": {"name": name}, "spec": spec}
        )
    return str(least_privilege(plane))


@pytest.fixture
def karmada(kubeconfig, settings):
    settings.KQ = replace(settings.KQ, kubeconfig=kubeconfig)


@pytest.fixture
def admin(client):
    client.force_login(rows.user(role="admin"))
    return client


def trial(kind=KIND, size=RULE, try_on=""):
    return kind_preview.preview(actor=ADMIN, values={"kind": kind, "size": size}, try_on=try_on).trial


def test_a_rule_is_tried_on_the_object_named_or_else_the_first(karmada):
    assert (trial().tried_on, trial().parts) == ("default/first", (("web", 2, {"cpu": "2"}),))
    assert trial(try_on="default/second").total == {"cpu": "6", "pods": "3"}
    assert not KindRule.objects.exists()


@pytest.mark.parametrize(
    ("kind", "try_on", "why"),
    [
        (KIND, "default/third", "has no Deployment.apps default/third"),
        ("StatefulSet.apps", "", "has no StatefulSet.apps."),
        ("Widget.example.com", "", "has no Widget"),
        ("Ingress.networking.k8s.io", "", "Give get and list"),
    ],
)
def test_with_no_object_it_says_why_and_does_not_fail(karmada, kind, try_on, why):
    found = trial(kind, try_on=try_on)
    assert why in found.problem and not found.failed


@pytest.mark.parametrize(
    ("kind", "size", "why"),
    [
        (KIND, "parts: [", "is not YAML"),
        (KIND, "parts: [&a {template: spec}, *a]", "an alias"),
        (KIND, "parts: 2030-13-01", "cannot be read"),
        (KIND, "[" * 30, "nested more than"),
        (KIND, {"parts": [{"template": "spec", "cuont": 1}]}, "parts[0]: There is no 'cuont'"),
        ("Secret", RULE, "runs no pods"),
    ],
    ids=range(6),
)
def test_a_bad_rule_is_refused(kind, size, why):
    with pytest.raises(ValidationError) as caught:
        kinds.save(actor=ADMIN, values={"kind": kind, "size": size})
    assert why in caught.value.message_dict["size"][0]


def test_the_page_shows_the_trial_and_asks_before_saving_a_rule_that_fails_it(karmada, admin):
    address = f"/zero/kinds/{KIND}/"
    assert "spec.replica: it is missing" in words(
        admin.post(f"/zero/kinds/preview/?kind={KIND}", {"size": TYPO})
    )
    assert "cannot read default/first" in admin.post(address, {"size": TYPO}).text
    assert not KindRule.objects.exists()

    good = {"size": f"{TYPO}s", "try_on": "default/second"}
    assert "In all: cpu 6, pods 3." in words(admin.post(f"/zero/kinds/preview/?kind={KIND}", good))
    admin.post(address, good)
    saved = KindRule.objects.get().as_core().size
    admin.post(address, {"size": admin.get(address).context["form"].initial["size"]})
    assert saved.parts[0].count == "spec.replicas" and KindRule.objects.get().as_core().size == saved


def test_the_api_tries_saves_and_clears_a_rule(karmada, admin):
    def send(method, path, **body):
        return getattr(admin, method)(f"/api/v1/kinds/{KIND}/{path}", body, content_type="application/json")

    tried = send("post", "preview/", size=RULE, try_on="default/second").json()["trial"]
    assert tried["parts"] == [{"name": "web", "pods": 3, "requests": {"cpu": "2"}}]
    assert send("post", "preview/", size=RULE, try_on="../secrets").status_code == 400
    assert "cannot read default/first" in send("patch", "", size=TYPO)["Warning"]
    assert send("patch", "", size=RULE).json()["size"] == RULE
    cleared = send("patch", "", size=None).json()
    assert (cleared["size"], cleared["shipped"]["size"]["parts"][0]["template"]) == (None, "spec.template")
