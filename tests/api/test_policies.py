from tests import rows
from tests.api.support import detail, refusal


def test_policies_are_listed_with_both_kinds_of_hold(api):
    rows.policy("free")
    rows.policy("ours")
    rows.policy("marked", namespace="-", held_by_annotation=True, why="not yet")
    api.post("policies/team/ours/hold/")
    shown = {row["name"]: (row["held"], row["annotation_why"]) for row in api.read("policies/")["results"]}
    assert shown == {"free": (False, ""), "ours": (True, ""), "marked": (True, "not yet")}
    assert api.column("policies/", namespace="-") == ["marked"]


def test_a_policy_can_be_held_before_it_exists(api):
    path = "policies/team/later/"
    assert detail(api.get(path), 404) == "There is no policy team/later."
    assert api.post(f"{path}hold/").json().items() >= {"exists": False, "held": True}.items()
    assert api.read(path)["exists"] is False
    rows.policy("later")
    assert api.read(path).items() >= {"exists": True, "held": True}.items()


def test_a_name_that_no_policy_can_have_is_refused(api):
    assert "namespace/name" in refusal(api.post("policies/Team/spread/hold/"), "policy")


def test_a_policy_held_by_its_annotation_is_resumed_in_karmada(api):
    rows.policy(held_by_annotation=True)
    assert "karmada-queues/hold" in detail(api.post("policies/team/spread/resume/"), 409)


def test_a_policy_says_whether_a_hold_covers_every_kind(api):
    rows.policy()
    assert api.read("policies/team/spread/")["covers_all_kinds"] is False
    rows.federation_status(gate_all_kinds=True)
    assert api.read("policies/team/spread/")["covers_all_kinds"] is True
