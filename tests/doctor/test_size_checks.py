import pytest

from dashboard.doctor import gate, karmada, sizes
from queues import config
from queues.core.admission.context import GateSetup
from queues.core.objects.kinds import Kinds, Rule
from queues.core.sizing import rules, shipped
from queues.core.sizing.reading import SIZED_KINDS
from queues.karmada import paths
from queues.karmada.client import Client
from queues.karmada.registration import Address
from queues.sandbox import crds
from tests.cluster import RBAC, least_privilege
from tests.e2e.stack import eventually

SIM = "Sim.example.com"
RULE = Rule(size=rules.parse(shipped.RULES["Deployment.apps"]))
DEFAULT, WITH_SIM = (config.load({"KQ_GATE_KINDS": kinds}).gate for kinds in ("", SIM))


@pytest.fixture
def ours(plane):
    return Client(least_privilege(plane))


def about_sizes(client, setup, known, in_use=()):
    found = sizes.findings(client, setup, Kinds(known), in_use)
    return [f"{each.level} {each.text}" for each in found if each.check == "sizes" and each.level != "ok"]


@pytest.mark.parametrize(
    ("registered", "wanted", "level", "words"),
    [
        (WITH_SIM, WITH_SIM, "ok", "with these settings"),
        (DEFAULT, WITH_SIM, "FAILED", "another KQ_GATE_KINDS"),
        (GateSetup(), DEFAULT, "warning", "now holds raised requests"),
        (GateSetup(), DEFAULT, "warning", "DaemonSet.apps"),
    ],
)
def test_a_registration_older_than_the_settings_or_the_release_is_noticed(registered, wanted, level, words):
    finding = gate._registration(registered, wanted, Address("https://gate", b""))

    assert finding.level == level and words in finding.text


def test_a_kind_with_an_admins_size_rule_must_be_gated(ours):
    known = {SIM: RULE, "Deployment.apps": RULE, "CronJob.batch": RULE, "Other.example.com": Rule(True)}

    (fault,) = about_sizes(ours, DEFAULT, known)

    assert fault.startswith(f"warning {SIM} has a size rule but is not in KQ_GATE_KINDS")
    assert about_sizes(ours, WITH_SIM, known) == []


def test_a_gated_kind_in_use_that_we_may_not_read_fails(plane, ours):
    crds.install(plane.client, group="example.com", version="v1", kind="Sim", plural="sims")
    in_use = [("example.com/v1", "Sim"), ("apps/v1", "DaemonSet")]

    (fault,) = about_sizes(ours, WITH_SIM, {SIM: RULE}, in_use)

    assert fault.startswith("FAILED this account may not get sims in example.com")
    assert about_sizes(ours, DEFAULT, {}, in_use) == []


def test_what_a_kind_refers_to_must_be_readable_too(plane, ours):
    crds.install(plane.client, group="argoproj.io", version="v1alpha1", kind="Workflow", plural="workflows")
    in_use = [("argoproj.io/v1alpha1", "Workflow")]
    assert about_sizes(ours, DEFAULT, {}, in_use) == []

    role = f"{RBAC}/clusterroles/karmada-queues-observe"
    granted = plane.client.get(role)["rules"]
    for each in granted:
        each["resources"] = [name for name in each["resources"] if name != "workflowtemplates"]
    plane.client.patch(role, {"rules": granted})

    eventually(lambda: "get workflowtemplates in" in "".join(about_sizes(ours, DEFAULT, {}, in_use)))


def test_the_shipped_role_reads_every_sized_kind_and_what_it_refers_to(ours):
    wanted = [
        need
        for kind in SIZED_KINDS
        for name, _, group in [kind.partition(".")]
        for need in karmada.needs("get list", group, f"{name.lower()}s {sizes.REFERRED_TO.get(kind, '')}")
    ]

    eventually(lambda: all(karmada.allowed(ours, need) for need in wanted))


def test_works_must_be_readable_once_an_override_policy_exists(plane, ours):
    kind = {"kind": "OverridePolicy", "plural": "overridepolicies"}
    crds.install(plane.client, group="policy.karmada.io", version="v1alpha1", **kind)
    plane.client.delete(f"{RBAC}/clusterrolebindings/karmada-queues-overrides")
    eventually(lambda: sizes.overrides(ours).level == "ok")

    policy = {"apiVersion": paths.POLICY_API, "kind": "OverridePolicy", "metadata": {"name": "more"}}
    plane.client.create(paths.collection(paths.POLICY_API, "overridepolicies", "default"), policy)
    eventually(lambda: "may not get works" in sizes.overrides(ours).text)

    least_privilege(plane)
    eventually(lambda: sizes.overrides(ours).level == "ok")
