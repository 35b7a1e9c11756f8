from dashboard.pages import stopping
from queues.models import Hold, Override, Workload
from tests import rows
from tests.pages.reading import errors, form_values, source, words

DRAIN, REQUEUE = "/clusters/member1/drain/", "/workloads/team/job-job/requeue/"


def test_the_pages_show_what_each_queue_has_placed_against_the_room(admin):
    placed = {"batch": {"cpu": 1000}, "research": {"cpu": 5000}}
    rows.cluster(allocatable={"cpu": "8"}, placed=placed, taints=[["repair", "disk", "NoSchedule"]])
    listing, page = (words(admin.get(path)) for path in ("/clusters/", "/clusters/member1/"))
    assert all(each in listing for each in ("member1 ready tainted", "6 / 8 0 / 0", "research , batch"))
    assert all(each in page for each in ("cpu 6 / 8", "research 5 0 0 batch 1 0 0", "repair=disk:NoSchedule"))


def test_a_cluster_is_held_from_its_form_and_resumed(admin):
    rows.cluster()
    reply = admin.post("/clusters/member1/hold/", {"why": "new drivers", "until": "2h"}, follow=True)
    assert "This cluster is held by admin until" in words(reply)
    assert "new drivers" in words(admin.get("/clusters/"))
    assert "member1 cluster admin new drivers" in words(admin.get("/holds/"))
    admin.post("/clusters/member1/hold/", {"resume": ""})
    assert not Hold.objects.exists()


def test_an_unknown_cluster_has_no_pages(admin):
    assert {admin.get(f"/clusters/gone/{page}").status_code for page in ("", "hold/", "drain/")} == {404}


def test_a_drain_is_previewed_and_then_done(admin):
    rows.cluster()
    both = [{"name": name, "replicas": 1, "ended": False} for name in ("member1", "member2")]
    rows.running("web", movable=True, clusters=both)
    rows.running("scratch", movable=True, stop_method="remove")
    rows.running("training", wants={"cpu": "2"}, demand={"cpu": "3"})
    rows.running("ray", stop_method="", stop_obstacle="It would lose a volume.")

    page = admin.get(DRAIN)
    for expected in (
        "1 also runs on other clusters",
        "ray Job in team default It would lose a volume. Stop, and wait for this cluster: 1",
        "1 may stay down",
        "training Job in team default in-place may stay down Its growth is waiting",
        "room for all of 3 cpu. Stop, and move: 2",
        "scratch Job in team default remove loses any progress",
        "web Job in team default in-place Also stops on member2",
        "Hold, and requeue 3 workloads",
    ):
        assert expected in words(page)
    assert not Override.objects.exists()

    done = admin.post(DRAIN, form_values(page) | {"why": "new drivers"}, follow=True)
    assert "Draining member1: 2 to move, 1 to wait for the cluster, 1 left running." in words(done)
    assert (Hold.objects.get().why, Override.objects.count()) == ("new drivers", 3)


def test_a_long_preview_says_how_many_it_leaves_out(admin, monkeypatch):
    monkeypatch.setattr(stopping, "MAX_NAMED", 1)
    rows.cluster()
    rows.running("alpha")
    rows.running("beta")
    shown = words(admin.get(DRAIN))
    assert "wait for this cluster: 2" in shown and "These are the first 1." in shown and "beta" not in shown


def test_a_drain_does_not_replace_a_hold_that_its_page_did_not_show(admin):
    rows.cluster()
    rows.running()
    Hold.objects.create(scope="cluster", target="member1", who="grace", why="repairs")
    refused = admin.post(DRAIN, {"why": "new drivers", "until": "1h"})
    assert "already held by grace" in words(refused) and not Override.objects.exists()
    admin.post(DRAIN, form_values(refused))
    assert (Hold.objects.get().why, Override.objects.count()) == ("repairs", 1)


def test_a_bad_end_stops_the_drain(admin):
    rows.cluster()
    rows.running()
    assert list(errors(admin.post(DRAIN, {"until": "soon"}))) == ["until"]
    assert not Override.objects.exists()


def test_a_requeue_is_confirmed_on_a_page_that_names_the_method(admin):
    job = rows.running(stop_method="suspend")
    assert REQUEUE in source(admin.get("/workloads/team/job-job/"))
    page = admin.get(REQUEUE)
    assert "stopped by its own suspend field" in words(page) and not Override.objects.exists()
    assert "It is being stopped" in words(admin.post(REQUEUE, form_values(page), follow=True))
    assert Override.objects.get().requeue_run == job.placed_at


def test_a_confirmation_does_not_cover_another_method(admin):
    rows.running()
    confirmed = form_values(admin.get(REQUEUE))
    Workload.objects.update(stop_method="remove")
    again = admin.post(REQUEUE, confirmed)
    assert "has changed" in words(again) and "by removal from its clusters" in words(again)
    assert not Override.objects.exists()


def test_work_that_cannot_be_stopped_says_why_and_offers_no_button(admin):
    rows.running(stop_method="", stop_obstacle="It would lose a volume.")
    shown = words(admin.get(REQUEUE))
    assert "It cannot be requeued. It would lose a volume." in shown and "Stop and requeue" not in shown
    assert (admin.post(REQUEUE).status_code, Override.objects.exists()) == (400, False)
