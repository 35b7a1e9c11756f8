"""Tenants' tokens, judged by a real API server that we call under the shipped RBAC.

The namespaces team and secret share the queue research.
"""

import logging
import time
from dataclasses import replace
from datetime import timedelta

import pytest
from django.apps import apps
from django.core import serializers
from django.utils import timezone

from dashboard.doctor import tenants as doctor
from dashboard.settings import api as defaults
from queues.api import urls
from queues.api.framework import authentication
from queues.karmada import paths, reviews
from queues.karmada.client import ApiError, Client
from queues.karmada.reviews import Action, Identity
from queues.models import Event, Hold, Override, Pool
from queues.sandbox import manifests
from queues.services import holds
from queues.services.access import WORKER
from queues.services.tenants import answers
from queues.services.tenants.tenant import Tenant
from tests import rows, usage
from tests.api.support import client_with, detail, refusal
from tests.cluster import apply, least_privilege, optional_binding
from tests.e2e.stack import eventually

RBAC_API = "rbac.authorization.k8s.io"
TRAIN = "workloads/team/train-job/"


def token_of(plane, name, namespace="team", **spec):
    metadata = {"name": name, "namespace": namespace}
    apply(plane.client, {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
    path = f"{paths.collection('v1', 'serviceaccounts', namespace)}/{name}/token"
    return plane.client.create(path, {"spec": spec})["status"]["token"]


def grant(plane, name, verbs, *, namespace="team", subject=None, **rule):
    """On Jobs, to team's ServiceAccount of this name. With no namespace, in all of them."""
    role = "Role" if namespace else "ClusterRole"
    start = {"apiVersion": f"{RBAC_API}/v1", "metadata": {"name": name}}
    rules = [{"apiGroups": ["batch"], "resources": ["jobs"], "verbs": verbs.split(), **rule}]
    subjects = [subject or {"kind": "ServiceAccount", "name": name, "namespace": "team"}]
    apply(plane.client, {**start, "kind": role, "rules": rules}, namespace)
    binding = {"roleRef": {"apiGroup": RBAC_API, "kind": role, "name": name}, "subjects": subjects}
    apply(plane.client, {**start, "kind": f"{role}Binding", **binding}, namespace)


def may(plane, name, verb, namespace="team"):
    """The API server's authorizer follows its roles after a moment."""
    user = Identity(f"system:serviceaccount:team:{name}", "", [], {})
    return reviews.allows(plane.client, user, Action(verb, "batch", "jobs", namespace))


def serves_policies(plane):
    try:
        return bool(plane.client.get(paths.POLICIES) and plane.client.get(paths.CLUSTER_POLICIES))
    except ApiError:
        return False


@pytest.fixture(scope="module")
def ours(plane):
    """Our kubeconfig, with the optional role bound."""
    kubeconfig = least_privilege(plane)
    for name in ("team", "secret", "empty"):
        apply(plane.client, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    apply(plane.client, optional_binding("karmada-queues-auth"))
    group = {"kind": "Group", "name": "system:serviceaccounts:empty", "apiGroup": RBAC_API}
    grant(plane, "newcomers", "list", namespace="empty", subject=group)
    grant(plane, "reader", "list")
    grant(plane, "auditor", "list", namespace="")
    grant(plane, "train-only", "update", resourceNames=["train"])
    for name in ("owner", "colleague"):
        grant(plane, name, "list update")
    eventually(lambda: may(plane, "colleague", "update"))
    return kubeconfig


@pytest.fixture(autouse=True)
def _federation(db, ours, settings):
    settings.KQ, settings.KUBERNETES_AUTH = replace(settings.KQ, kubeconfig=str(ours)), True
    settings.KUBERNETES_CACHE_SECONDS = 300
    answers.memory.clear()
    authentication.refusals.clear()
    rows.queue("research", namespaces=["team", "secret"], capacity={"cpu": "3"})
    rows.queue("secret", namespaces=["secret-*"])
    for name in ("team", "secret", "empty"):
        rows.namespace(name)
    rows.running("train", queue="research")
    rows.workload(
        "next", queue="research", reason="RoomSaved", detail="secret/secret-job", wants={"cpu": "2"}
    )
    rows.running("secret-web", kind="Deployment", queue="research")
    hidden = rows.workload("secret", namespace="secret", queue="research", wants={"cpu": "2"})
    rows.queue_status("research", used={"cpu": "2"})
    rows.federation_status()
    Pool.objects.create(name="h100", selector="gpu=h100")
    holds.hold(actor=WORKER, scope="workload", target=hidden.uid)
    for key in ("team/done-job", "team/secret-deployment", "secret/done-job", ""):
        Event.objects.create(action="finished", queue="research", workload=key, text="" if key else "secret")


@pytest.fixture
def tenant(plane):
    return lambda name, **options: client_with(token_of(plane, name, **options))


def test_they_see_the_kinds_that_they_may_list_where_they_may(tenant):
    assert tenant("reader").column("workloads/") == ["train", "next"]
    assert tenant("auditor").column("workloads/") == ["train", "next", "secret"]
    assert tenant("nobody").column("workloads/") == []
    reader = tenant("reader")
    assert reader.column("workloads/", namespace="secret") == []
    assert reader.read("workloads/team/next-job/")["eta"]
    for hidden in ("secret/secret-job", "team/secret-web-deployment"):
        assert reader.get(f"workloads/{hidden}/").status_code == 404
    assert reader.column("events/", "workload") == ["team/done-job"]
    assert reader.column("queues/", "namespaces") == [["team"]]


def test_no_route_tells_of_another_tenant(api, tenant):
    lists = [str(each.pattern) for each in urls.routes if "<" not in str(each.pattern)]
    lists = [route for route in lists if not route.endswith(("schema/", "docs/"))]
    assert "secret" in str(api.read("workloads/team/next-job/"))
    owner, stranger = tenant("owner"), tenant("nobody")
    for route in lists:
        reply = owner.get(route)
        assert reply.status_code in (200, 403, 405), route
        assert b"secret" not in reply.content, route
        reply = stranger.get(route)
        assert reply.status_code != 200 or reply.json()["count"] == 0, route
    assert [owner.get(route).status_code for route in ("clusters/", "setup/", "/metrics")] == [403, 403, 401]
    assert owner.get("/workloads/").status_code == 302


def test_usage_is_that_of_their_namespaces_and_pools_are_for_those_who_have_one(tenant):
    for namespace, cores in (("team", 1), ("secret", 7)):
        usage.interval("2021-01-01T10:00", "2021-01-01T12:00", {"cpu": cores}, namespace=namespace)
    usage.sum_until("2021-01-02T00:00")
    reader, january = tenant("reader"), {"from": "2021-01", "to": "2021-02"}
    for group_by in ("queue", "namespace", "workload"):
        report = reader.read("usage/", **january, group_by=group_by)
        assert [row["hours"] for row in (report["total"], *report["results"])] == [{"cpu": 2}] * 2
    assert reader.column("usage/intervals/", "namespace", **january) == ["team"]
    assert (reader.column("pools/"), tenant("nobody").column("pools/")) == (["h100"], [])


def test_a_groups_right_makes_an_empty_namespace_theirs(tenant):
    newcomer = tenant("first", namespace="empty")
    assert (newcomer.column("namespaces/"), newcomer.column("queues/")) == (["empty"], ["default"])


def test_a_what_if_is_about_their_own_new_work(tenant):
    def ask(**question):
        return tenant("reader").post("what-if/", question)

    answer = ask(workloads=[{"namespace": "team", "requests": {"cpu": "2"}}]).json()
    assert [(each["queue"], bool(each["reason"])) for each in answer["asked"]] == [("research", True)]
    assert "secret" not in str(answer)
    assert "you may list" in refusal(ask(workloads=[{"namespace": "secret"}]), "workloads")
    assert ask(queues=[{"name": "research", "capacity": {}}]).status_code == 403


def test_they_may_ask_about_a_manifest_in_their_own_namespace(tenant):
    job = manifests.job("new", 1, {"cpu": "1"}, annotations={"karmada-queues/after": "secret-web"})
    policy = {
        "apiVersion": paths.POLICY_API,
        "kind": "PropagationPolicy",
        "metadata": {"name": "own"},
        "spec": {"resourceSelectors": [{"apiVersion": "batch/v1", "kind": "Job"}]},
    }
    rows.cluster()
    reader, question = tenant("reader"), {"objects": [policy, job, manifests.job("large", 3, {"cpu": "1"})]}
    waits, large = reader.post("what-if/manifests/", question | {"namespace": "team"}).json()["workloads"]
    assert "secret-web (which does not exist yet)" in waits["message"]
    assert (large["queue"], large["position"], "secret" in str(large)) == ("research", None, False)
    assert large["reason"]
    assert "is not one" in detail(reader.post("what-if/manifests/", question | {"namespace": "secret"}), 403)


def test_who_may_update_a_workload_can_hold_resume_and_requeue_it_and_no_more(tenant):
    owner, reader = tenant("owner"), tenant("reader")
    for action in ("hold", "resume", "requeue"):
        assert "may update this Job" in detail(reader.post(f"{TRAIN}{action}/"), 403)
        assert owner.post(f"{TRAIN}{action}/").status_code == 200
        assert owner.post(f"workloads/secret/secret-job/{action}/").status_code == 404
    assert Override.objects.get().requeue_run
    events = owner.read("events/", workload="team/train-job")["results"]
    assert [each["action"] for each in events] == ["requeue asked", "resumed", "held"]
    assert {each["who"] for each in events} == {"system:serviceaccount:team:owner"}

    waiting = "workloads/team/next-job/"
    others = [(f"{waiting}release/", ""), (f"{waiting}priority/", {"priority": 9}), (f"{TRAIN}sleep/", "")]
    others += [
        (f"{waiting}move/", {"queue": "default"}),
        ("queues/research/hold/", ""),
        ("queues/", {"name": "a"}),
    ]
    assert {owner.post(*each).status_code for each in others} == {403}


def test_a_right_to_one_object_covers_no_other(plane, tenant):
    grant(
        plane,
        "train-only-list",
        "list",
        subject={"kind": "ServiceAccount", "name": "train-only", "namespace": "team"},
    )
    eventually(lambda: may(plane, "train-only", "list"))
    api = tenant("train-only")
    assert [api.post(f"workloads/team/{name}-job/hold/").status_code for name in ("train", "next")] == [
        200,
        403,
    ]


@pytest.mark.parametrize("holder", ["colleague", "admin"])
def test_anothers_hold_can_be_neither_lifted_nor_taken_over(api, tenant, holder):
    other, owner = api if holder == "admin" else tenant(holder), tenant("owner")
    held = other.post(f"{TRAIN}hold/", {"why": "misbehaves"}).json()["hold"]
    [number] = owner.column("holds/", "id")
    for reply in (
        owner.post(f"{TRAIN}resume/"),
        owner.post(f"{TRAIN}hold/", {"replace": True}),
        owner.delete(f"holds/{number}/"),
    ):
        assert "misbehaves" in detail(reply, 403)
    assert owner.read(TRAIN)["hold"] == held
    Hold.objects.update(until=timezone.now() - timedelta(seconds=1))
    assert owner.post(f"{TRAIN}hold/").status_code == 200


def test_it_is_off_by_default(settings, tenant):
    settings.KUBERNETES_AUTH = defaults.KUBERNETES_AUTH
    assert "KQ_KUBERNETES_AUTH" in detail(tenant("owner").get("workloads/"), 401)


def test_the_audience_is_checked(plane, settings, tenant):
    for_us, for_karmada = tenant("reader", audiences=["karmada-queues"]), tenant("reader")
    static = client_with(plane.token)
    assert [each.get("workloads/").status_code for each in (for_us, for_karmada, static)] == [401, 200, 200]
    settings.KUBERNETES_AUDIENCE = ("karmada-queues",)
    assert [each.get("workloads/").status_code for each in (for_us, for_karmada, static)] == [200, 401, 401]
    assert "audience karmada-queues" in detail(for_karmada.get("workloads/"), 401)


def test_a_withdrawn_right_lasts_only_as_long_as_the_cache(plane, tenant, monkeypatch):
    grant(plane, "leaver", "list")
    eventually(lambda: may(plane, "leaver", "list"))
    leaver = tenant("leaver")
    assert leaver.column("workloads/")
    grant(plane, "leaver", "get")
    eventually(lambda: not may(plane, "leaver", "list"))
    assert leaver.column("workloads/")
    later = time.time() + 301
    monkeypatch.setattr(time, "time", lambda: later)
    assert leaver.column("workloads/") == []


def test_the_token_is_not_stored_or_logged(plane, caplog):
    caplog.set_level(logging.DEBUG)
    token = token_of(plane, "owner")
    assert client_with(token).post(f"{TRAIN}hold/").status_code == 200
    stored = [serializers.serialize("json", model._default_manager.all()) for model in apps.get_models()]
    assert token.split(".")[2] not in str([stored, answers.memory._cache, caplog.text])


def test_bad_tokens_are_refused_and_a_flood_of_them_is_not_passed_on(api, tenant, monkeypatch):
    monkeypatch.setattr(authentication, "MAX_REFUSALS", 2)
    known = tenant("reader")
    assert known.get("workloads/").status_code == 200
    tokens = ["a.b.c", "a.b.c", "\xff\0", "x" * 20_000, "second", "third"]
    assert [client_with(each).get("workloads/").status_code for each in tokens] == [401] * 5 + [429]
    assert [each.get("workloads/").status_code for each in (known, api)] == [200, 200]


def test_two_users_never_share_a_name():
    usernames = ["ada", "kubernetes:ada", "a" * 200, "a" * 201, "a\nb", "a b"]
    names = {Tenant(Identity(each, "", [], {})).name for each in usernames}
    assert len(names) == len(usernames)
    assert all(":" in name and len(name) <= 150 and name.isprintable() for name in names)


def test_without_the_role_tenants_get_503_and_doctor_says_why(plane, ours, tenant):
    assert doctor.finding(Client(ours)).level == "ok"
    plane.client.delete(f"/apis/{RBAC_API}/v1/clusterrolebindings/karmada-queues-auth")
    try:
        eventually(lambda: doctor.finding(Client(ours)).level == "FAILED")
        assert "create tokenreviews" in doctor.finding(Client(ours)).text
        assert "doctor" in detail(tenant("owner").get("workloads/"), 503)
    finally:
        apply(plane.client, optional_binding("karmada-queues-auth"))
        eventually(lambda: doctor.finding(Client(ours)).level == "ok")


def test_while_karmada_is_down_tenants_are_refused_and_accounts_are_not(plane, api, tenant):
    known, new = tenant("owner"), tenant("colleague")
    assert known.get(TRAIN).status_code == 200
    plane.stop_apiserver()
    try:
        assert plane.url not in detail(new.get("workloads/"), 503)
        assert known.post(f"{TRAIN}hold/").status_code == 503
        assert api.read(TRAIN)["hold"] is None
    finally:
        plane.start_apiserver()
        # Its readiness does not wait for custom resources to be served.
        eventually(lambda: serves_policies(plane))
