from dashboard.doctor.karmada import Need, allowed, needs
from queues.core.sizing.shipped import RULES
from queues.karmada.client import Client
from tests.cluster import apply, least_privilege, preempt_binding
from tests.e2e.stack import eventually


def test_the_preempt_role_is_off_until_bound_and_then_covers_each_rule_that_has_a_suspend_field(plane):
    ours = Client(least_privilege(plane))
    kinds = [kind.partition(".") for kind, rule in RULES.items() if "suspend" in rule]
    wanted = [need for name, _, group in kinds for need in needs("patch", group, f"{name.lower()}s")]
    assert Need("patch", "batch", "jobs") in wanted
    eventually(lambda: allowed(ours, Need("get", "batch", "jobs")))
    assert not [need for need in wanted if allowed(ours, need)]

    apply(plane.client, preempt_binding())

    eventually(lambda: all(allowed(ours, need) for need in wanted))
    assert not allowed(ours, Need("delete", "batch", "jobs"))
    assert not allowed(ours, Need("patch", "apps", "deployments"))
