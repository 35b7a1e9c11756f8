from datetime import timedelta

import pytest
from django.utils import timezone

from queues.models import Event, Federation, Lease
from tests import rows
from tests.pages.reading import POLL, form_values, source, words


def attention(client):
    return [item.title for item, _ in client.get("/").context["attention"]]


def test_each_queue_shows_use_against_capacity_with_waiting_demand(admin):
    rows.queue(capacity={"cpu": "10", "memory": "32Gi", "pods": "50"})
    rows.queue_status("research", used={"cpu": "8", "pods": "4"}, wanted={"cpu": "6"})
    assert "8 / 10 +6 waiting 0 / 32Gi pods 4 / 50" in words(admin.get("/"))


def test_the_round_shows_who_was_served_and_who_is_next(admin):
    Lease.objects.update(round=7, served=["q1"])
    rows.queue_status("q2", head="team/b1-job", has_room=False)
    assert "Round 7 round-robin served q1 next q2 team/b1-job queue is full" in words(admin.get("/"))


def test_a_healthy_federation_needs_no_attention(admin):
    assert attention(admin) == []


@pytest.mark.parametrize(
    ("status", "title"),
    [
        ({"gate_registered": False}, "The gate is not registered"),
        ({"sync_error": "refused"}, "Stale sync"),
        ({"clusters_error": "503"}, "Clusters cannot be listed"),
        ({"plugin_faults": {"lottery": "KeyError"}}, "The order lottery failed"),
    ],
)
def test_a_broken_link_needs_attention(admin, status, title):
    rows.federation_status(**status)
    assert attention(admin) == [title]


@pytest.mark.parametrize(
    ("code", "values"),
    [
        ("NeverFits", {"reason": "NeverFits"}),
        ("Unschedulable", {"state": "released", "reason": "Unschedulable"}),
        ("Unmetered", {"state": "running", "flags": "Unmetered"}),
        ("HeldScaleUp", {"placed_replicas": 2}),
        ("FailedToStart", {"reason": "WorkloadHeld", "stopped": "not-started"}),
        *((reason, {"reason": reason}) for reason in ("NoCluster", "Backoff", "TimeLimit")),
        *(
            (flag, {"state": "running", "flags": flag})
            for flag in ("NotStarted", "CannotStop", "StopUnconfirmed")
        ),
    ],
)
def test_troubled_work_needs_attention_and_links_to_just_that_work(admin, code, values):
    rows.workload("fine")
    rows.workload("troubled", **values)
    rows.federation_status(counts={code: 1})
    [(_, address)] = admin.get("/").context["attention"]
    assert [row.workload.name for row in admin.get(address).context["rows"]] == ["troubled"]


def test_passed_capacities_and_an_unlimited_default_need_attention(admin):
    for name, used in (("at", "4"), ("over", "5")):
        rows.queue(name, capacity={"cpu": "4"})
        rows.queue_status(name, used={"cpu": used})
    rows.queue_status("default", used={"cpu": "1"})
    Federation.objects.update(capacity={"cpu": "9"})
    rows.federation_status(used={"cpu": "10"})
    expected = [
        "over is over capacity",
        "The federation is over capacity",
        "default is unlimited, and in use",
    ]
    assert attention(admin) == expected


@pytest.mark.parametrize("page", ["/", "/workloads/", "/tokens/", "/queues/default/edit/", "/nowhere/"])
def test_every_page_says_how_old_its_data_is_when_it_is_not_current(admin, page):
    assert "This data is" not in words(admin.get(page))
    rows.federation_status(synced_at=timezone.now() - timedelta(minutes=5), sync_error="refused")
    assert "Karmada cannot be reached. This data is 5m old." in words(admin.get(page))
    Lease.objects.update(expires=None)
    assert "No worker is leading, so nothing is released. This data is 5m old." in words(admin.get(page))


def test_the_banner_is_on_every_page_as_text(client, sign_in, settings):
    settings.BANNER = "A <stand-in> plays Karmada"
    assert settings.BANNER in words(client.get("/accounts/login/"))
    assert settings.BANNER in words(sign_in("viewer").get("/events/"))


def test_a_poll_renders_only_when_something_changed(admin, monkeypatch):
    monkeypatch.setattr("dashboard.pages.frame.REDRAW_SECONDS", 10**10)
    first = admin.get("/", headers=POLL)
    assert "<nav" not in source(first)
    again = POLL | {"KQ-Stamp": first["KQ-Stamp"]}
    assert admin.get("/", headers=again).status_code == 204
    Event.objects.create(action="released", workload="team/job-job")
    assert "team/job-job" in words(admin.get("/", headers=again))


def test_a_poll_after_the_login_ended_is_refused_and_not_redirected(client):
    assert client.get("/", headers=POLL).status_code == 401


def test_events_are_filtered_and_say_how_long_they_are_kept(admin):
    Event.objects.create(action="released", text="by the worker")
    Event.objects.create(action="held", who="operator", text="by a person")
    assert "kept for 30 days" in words(admin.get("/events/"))
    for query in ("people=true", "who=operator", "action=held&after=2001-01-31 18:00", "search=person"):
        assert [event.text for event in admin.get(f"/events/?{query}").context["page"].rows] == [
            "by a person"
        ]
    assert "Enter a valid date/time" in words(admin.get("/events/?after=yesterday"))


@pytest.mark.parametrize("show", ["full", "over", "held"])
def test_the_list_of_queues_can_show_only_those_in_trouble(admin, show):
    for name in ("full", "over", "held", "fine"):
        rows.queue(name, capacity={"cpu": "1"})
    rows.queue_status("full", head="team/job-job")
    rows.queue_status("over", used={"cpu": "2"})
    rows.queue_status("fine", head="team/other-job", has_room=True)
    admin.post("/queues/held/hold/")
    assert admin.get(f"/queues/?show={show}").context["page"].rows == [show]


@pytest.mark.parametrize("limited", [False, True])
def test_a_service_counts_as_running_while_its_scale_up_waits(sign_in, limited):
    client = sign_in("viewer", queues=["default"], limited=limited)
    rows.workload("web", kind="Deployment", placed_replicas=2, charged={"cpu": "2"})
    rows.workload("new")
    counts = {"pending": 2, "HeldScaleUp": 1}
    rows.federation_status(counts=counts)
    rows.queue_status(counts=counts)
    rows.namespace(counts=counts)
    assert "2 waiting 0 being placed 1 running" in words(client.get("/"))
    assert "default 0 2 1 " in words(client.get("/queues/"))
    assert "team default 2 1 " in words(client.get("/namespaces/"))
    queue = words(client.get("/queues/default/"))
    assert ("2 waiting 1 running" in queue, "web team scale-up waits" in queue) == (True, True)
    assert [row.workload.name for row in client.get("/workloads/?running=true").context["rows"]] == ["web"]


@pytest.mark.parametrize("limited", [False, True])
def test_a_held_edit_is_no_scale_up_and_counts_as_running_if_it_has_pods(sign_in, limited):
    client = sign_in("viewer", queues=["default"], limited=limited)
    rows.workload("web", kind="Deployment", placed_replicas=2, charged={"cpu": "2"}, flags="EditHeld")
    rows.workload("resumed", placed_replicas=2, flags="EditHeld")
    counts = {"pending": 2, "EditHeld": 2, "RunningWithHeldEdit": 1}
    rows.federation_status(counts=counts)
    rows.queue_status(counts=counts)
    rows.namespace(counts=counts)
    assert "2 waiting 0 being placed 1 running" in words(client.get("/"))
    assert "team default 2 1 " in words(client.get("/namespaces/"))
    queue = words(client.get("/queues/default/"))
    assert ("web team edit held" in queue, "scale-up" in queue) == (True, False)
    assert list(client.get("/workloads/?scale_up=true").context["rows"]) == []
    assert [row.workload.name for row in client.get("/workloads/?running=true").context["rows"]] == ["web"]


def test_a_limited_user_sees_the_capacity_that_all_their_queues_have(sign_in):
    rows.queue("a", capacity={"cpu": "4", "memory": "1Gi"})
    rows.queue("b", capacity={"cpu": "2"})
    rows.queue("theirs", capacity={"cpu": "100"})
    rows.queue_status("a", used={"cpu": "4", "memory": "1Gi"})
    reply = sign_in("viewer", queues=["a", "b"], limited=True).get("/")
    assert "cpu 4 / 6 memory 1Gi no limit" in words(reply)


def test_unmanaged_use_is_shown_and_taken_off_what_the_clusters_offer(sign_in):
    Federation.objects.update(follow_clusters=True)
    rows.federation_status(offered={"cpu": "16"}, unmanaged={"cpu": "5"}, used={"cpu": "2"})
    admin = sign_in("admin")
    assert "cpu 2 / 11 Namespaces that are not managed use 5 cpu more" in words(admin.get("/"))
    assert "Queues use cpu 16 5 11 2" in words(admin.get("/federation/"))
    assert "not managed" not in words(sign_in("viewer", queues=["a"], limited=True).get("/"))


@pytest.mark.parametrize("page", ["/federation/", "/queues/", "/queues/default/"])
def test_a_federation_hold_shows_its_reason_and_is_resumed_in_place(admin, page):
    admin.post("/federation/hold/", {"why": "the database is behind"})
    reply = admin.get(page)
    assert "The federation is held by admin: the database is behind" in words(reply)
    resumed = admin.post("/federation/hold/", {"resume": "", "back": form_values(reply)["back"]})
    assert resumed.url == page
    assert "is held" not in words(admin.get(page))


def test_resuming_does_not_lead_to_another_site(admin):
    assert admin.post("/federation/hold/", {"resume": "", "back": "//example.com/"}).url == "/"


def test_work_without_a_usable_queue_is_listed_where_it_is_counted(admin):
    rows.queue(namespaces=["lab"])
    rows.workload("refused", queue="research", home="default", reason="NamespaceNotAllowed")
    rows.workload("lost", queue="typo", home="default", reason="UnknownQueue")
    for queue, expected in {"default": ["refused", "lost"], "research": []}.items():
        assert [row.workload.name for row in admin.get(f"/queues/{queue}/").context["line"]] == expected
        assert [
            row.workload.name for row in admin.get(f"/workloads/?queue={queue}").context["rows"]
        ] == expected
    assert [row.workload.name for row in admin.get("/workloads/?queue=typo").context["rows"]] == ["lost"]
