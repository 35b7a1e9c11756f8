from queues.models import KindRule
from tests import rows
from tests.api.support import detail, refusal

WIDGET = {"kind": "Widget.example.com", "workload": True, "ended_path": "phase", "ended_values": ["Done"]}


def test_shipped_rules_can_be_read(api):
    job = api.read("kinds/Job.batch/")
    assert (job["custom"], job["shipped"]["ended_conditions"]) == (False, ["Complete", "Failed"])
    assert job in api.read("kinds/")["results"]


def test_a_rule_is_added_changed_and_deleted(api):
    reply = api.post("kinds/", WIDGET)
    assert reply.status_code == 201
    assert reply.json() == {
        **WIDGET,
        "ended_conditions": [],
        "size": None,
        "sized": False,
        "custom": True,
        "shipped": None,
    }
    path = "kinds/Widget.example.com/"
    assert api.put(path, reply.json() | {"workload": False}).json() == reply.json() | {"workload": False}
    assert api.delete(path).status_code == 204
    assert "no rule for the kind" in detail(api.get(path), 404)


def test_a_shipped_rule_is_overridden_but_never_deleted(api):
    assert api.patch("kinds/Job.batch/", {"ended_conditions": ["Complete"]}).json()["custom"] is True
    assert api.delete("kinds/Job.batch/").status_code == 204
    assert api.read("kinds/Job.batch/")["custom"] is False
    assert "is shipped" in detail(api.delete("kinds/Job.batch/"), 409)


def test_posting_a_rule_twice_does_not_overwrite_it(api):
    api.post("kinds/", WIDGET)
    assert "already a rule" in refusal(api.post("kinds/", WIDGET | {"workload": False}), "kind")
    assert KindRule.objects.get().workload is True


def test_a_bad_rule_is_not_saved(api):
    assert "with no version" in refusal(api.post("kinds/", {"kind": "batch/v1"}), "kind")
    assert "both" in refusal(api.patch("kinds/Job.batch/", {"ended_path": "phase"}), "ended_values")
    assert "differs" in refusal(api.put("kinds/Job.batch/", WIDGET), "kind")
    assert not KindRule.objects.exists()


def test_a_rule_is_previewed_without_saving_and_warned_of_when_saved(api):
    rows.workload("web", kind="Deployment", state="zero", flags="Parked")
    changes = api.post("kinds/Deployment.apps/preview/", {"workload": False}).json()
    assert (changes["served"], changes["unlisted"], changes["unparked"]) == (None, 1, 1)
    assert not KindRule.objects.exists()
    assert "Warning" not in api.patch("kinds/Deployment.apps/", {"workload": True})
    assert (
        "1 workload would be unparked" in api.patch("kinds/Deployment.apps/", {"workload": False})["Warning"]
    )
