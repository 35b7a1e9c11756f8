import re

import pytest
from django.utils import timezone

from queues.models import KindRule, Workload
from queues.models.zero import IdleRule, Schedule
from tests import rows
from tests.pages.reading import errors, form_values, source, words

NIGHTS = {
    "scope": "queue",
    "target": "default",
    "sleep": "Mon-Fri 20:00",
    "wake": "7:00",
    "time_zone": "asia/tokyo",
}


def test_the_zero_page_explains_each_of_a_limited_users_own(sign_in):
    for queue in ("mine", "secret"):
        rows.workload(f"{queue}-web", kind="Deployment", state="zero", queue=queue, last_replicas=2)

    text = words(sign_in("manager", queues=["mine"], limited=True).get("/zero/"))

    assert all(part in text for part in ("mine-web", "by someone else", "2 replicas: 2 cpu", "KQ_KEEP_EMPTY"))
    assert "secret" not in text


def test_stranded_work_and_what_fails_need_attention_and_link_to_just_that(admin):
    rows.sleeper("orphan", why="schedule")
    rows.sleeper("nightly", why="schedule", schedule=rows.schedule())
    rows.schedule(target="retired")
    IdleRule.objects.create(workload="team/blind", checked_at=timezone.now())
    IdleRule.objects.create(workload="team/sighted")

    zero, schedules, rules = (words(admin.get(link)) for _, link in admin.get("/").context["attention"])

    assert ("orphan" in zero, "nightly" in zero) == (True, False)
    assert ("no such queue" in schedules, "default" in schedules) == (True, False)
    assert ("blind" in rules, "sighted" in rules) == (True, False)
    for page in (zero, words(admin.get("/workloads/team/orphan-deployment/"))):
        assert "Nothing will wake it: its schedule is deleted." in page


@pytest.mark.parametrize(
    ("state", "scalable", "offered"),
    [
        ("running", True, {"sleep"}),
        ("zero", True, {"wake"}),
        ("running", False, set()),
        ("zero", False, set()),
    ],
)
def test_sleep_and_wake_are_offered_for_any_kind_that_can_be_scaled(admin, state, scalable, offered):
    rows.workload("pool", kind="Widget", state=state, scalable=scalable, replicas=0)
    page = admin.get("/workloads/team/pool-widget/")
    assert {name for name, *_ in page.context["actions"]} & {"sleep", "wake"} == offered
    assert ("on a schedule" in words(page)) == scalable


@pytest.mark.parametrize(
    ("row", "methods", "said"),
    [
        ({"scalable": True, "stop_method": "in-place"}, ["hold", "scale"], "can undo a scale"),
        ({"scalable": False, "stop_method": "in-place"}, ["hold"], "can undo a scale"),
        (
            {"scalable": True, "stop_obstacle": "It is <odd>."},
            ["scale"],
            "cannot sleep by a hold. It is <odd>.",
        ),
    ],
)
def test_the_methods_that_suit_a_workload_are_offered_hold_first(admin, row, methods, said):
    rows.workload("pool", kind="Widget", state="running", **row)
    page = admin.get("/workloads/team/pool-widget/")
    assert [value for value, _ in page.context["form"].fields["method"].widget.choices] == methods
    assert said in words(page)


@pytest.mark.parametrize("form", ["/zero/schedules/new/", "/zero/idle-rules/new/"])
def test_a_new_schedule_or_rule_offers_hold_first(admin, form):
    assert re.search(r'name="method".*?<option value="(\w+)"', source(admin.get(form)), re.S)[1] == "hold"


def test_a_bad_count_to_sleep_at_is_shown_beside_its_field(admin):
    rows.workload("web", kind="Deployment", state="running")
    reply = admin.post("/workloads/team/web-deployment/", {"action": "sleep", "sleep_replicas": "-1"})
    assert "whole number from 0" in errors(reply)["sleep_replicas"]


def test_what_sleeps_above_zero_is_listed_and_can_be_stranded(admin):
    rows.sleeper("dozing", why="idle", method="hold", sleep_replicas=1)
    Workload.objects.update(state="running", replicas=5, placed_replicas=1, scalable=False)
    rows.workload("awake", kind="Deployment", state="running")

    for address in ("/zero/", "/zero/?show=stranded", "/workloads/team/dozing-deployment/"):
        text = words(admin.get(address))
        assert all(part in text for part in ("Held at 1", "its idle rule is deleted", "Wake")), address
        assert "awake" not in text


def test_the_preview_is_in_the_schedules_zone_or_says_what_is_wrong(admin):
    assert "20:00 JST" in words(admin.post("/zero/schedules/preview/", NIGHTS))
    assert "no time zone" in words(admin.post("/zero/schedules/preview/", NIGHTS | {"time_zone": "Mars"}))


def test_a_schedule_is_made_edited_and_deleted(admin):
    assert (
        "not a time of day" in errors(admin.post("/zero/schedules/new/", NIGHTS | {"wake": "7:99"}))["wake"]
    )
    admin.post("/zero/schedules/new/", NIGHTS | {"method": "hold", "replicas": "2"})
    address = f"/zero/schedules/{Schedule.objects.get().pk}/"

    listed = admin.post(address, form_values(admin.get(address)) | {"paused": "on"}, follow=True)

    assert "Asia/Tokyo paused" in words(listed)
    assert "by hold, to 2" in words(listed)
    assert "There are no schedules" in words(admin.post(address, {"delete": ""}, follow=True))


def test_a_kinds_rule_survives_its_own_form(admin):
    given = {"kind": "Widget.example.com", "workload": "false", "ended_conditions": "Done, Failed"}
    admin.post("/zero/kinds/new/", given)
    address = "/zero/kinds/Widget.example.com/"

    assert admin.post(address, form_values(admin.get(address))).status_code == 302

    assert list(KindRule.objects.values_list("workload", "ended_conditions")) == [(False, ["Done", "Failed"])]


def test_a_rule_that_would_unpark_work_is_previewed_and_must_be_confirmed(admin):
    rows.workload("web", kind="Deployment", state="zero", flags="Parked")
    address, no = "/zero/kinds/Deployment.apps/", {"workload": "false"}
    assert "1 workload would be unparked" in words(admin.post(admin.get(address).context["preview"], no))

    asked = admin.post(address, no)

    assert "would be unparked" in errors(asked)["confirmed"]
    assert "Save it anyway" in words(asked)
    assert not KindRule.objects.exists()
    admin.post(address, form_values(asked) | no | {"confirmed": "on"})
    assert KindRule.objects.get().workload is False


def test_the_preview_of_a_rule_says_what_is_wrong_with_it(admin):
    assert "with no version" in words(admin.post("/zero/kinds/preview/", {"kind": "apps/v1"}))
