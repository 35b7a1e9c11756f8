import csv
import io
import re

import pytest

from queues.models import Event, Hold, Override, Workload
from tests import rows
from tests.pages.reading import errors, form_values, source, words


def listed(client, query=""):
    return [row.workload.name for row in client.get(f"/workloads/?{query}").context["rows"]]


def exported(client, query=""):
    return list(
        csv.DictReader(io.StringIO(source(client.get(f"/workloads.csv?{query}")).removeprefix("\ufeff")))
    )


def test_a_waiting_workload_shows_its_reason_with_figures(admin):
    rows.queue(capacity={"cpu": "8"})
    rows.queue_status("research", used={"cpu": "7"})
    rows.workload(queue="research", wants={"cpu": "4"})
    assert "queue full needs 4 cpu; research has 1 of 8 free" in words(admin.get("/workloads/?state=pending"))


def test_search_filters_and_order_come_from_the_address(admin):
    rows.workload("train-a", priority=1)
    rows.workload("train-b", priority=2, placed_replicas=1)
    rows.workload("serve", state="running")
    assert listed(admin, "search=TRAIN&ordering=-priority") == ["train-b", "train-a"]
    assert listed(admin, "state=running&queue=&reason=") == ["serve"]
    assert listed(admin, "scale_up=true") == ["train-b"]
    assert [row["name"] for row in exported(admin, "search=train&ordering=-name")] == ["train-b", "train-a"]


def test_pages_cover_every_row_once_and_keep_the_filters(admin):
    Workload.objects.bulk_create(rows.unsaved_workload(f"job{n:03}") for n in range(120))
    assert [name for n in (1, 2, 3) for name in listed(admin, f"page={n}")] == [
        f"job{n:03}" for n in range(120)
    ]
    assert "?state=pending&amp;page=2" in source(admin.get("/workloads/?state=pending"))


def test_counting_stops_far_past_the_page_but_every_row_can_be_reached(admin):
    Workload.objects.bulk_create(rows.unsaved_workload(f"job{n:04}") for n in range(1101))
    assert "of more than 1,000" in words(admin.get("/workloads/"))
    assert listed(admin, "page=23") == ["job1100"]
    assert len(exported(admin)) == 1101


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("state=sleeping", "Choose from pending, released"),
        ("ordering=colour", "with - for descending"),
        ("search=a%00b", "Null characters"),
        ("page=abc", "'abc' is not a page number"),
        ("page=0", "is not a page number"),
        ("page=" + "0" * 19 + "1x", "is not a page number"),
        ("page=9", "There is no page 9"),
    ],
)
def test_a_bad_filter_or_page_gets_a_message(admin, query, message):
    rows.workload()
    assert message in words(admin.get(f"/workloads/?{query}"))


def test_a_bad_filter_exports_nothing(admin):
    assert admin.get("/workloads.csv?state=sleeping").status_code == 400


def test_text_that_starts_like_a_formula_stays_text_in_the_export(admin):
    rows.workload("=1+1", binding="b", queue="@SUM(A1)", home="default", priority=-5)
    [row] = exported(admin)
    assert (row["name"], row["queue"], row["priority"]) == ("'=1+1", "'@SUM(A1)", "-5")


def test_a_bulk_action_reports_on_each_workload(sign_in):
    manager = sign_in("manager", queues=["research"])
    mine, running = (
        rows.workload("a", queue="research"),
        rows.workload("b", queue="research", state="running"),
    )
    keys = [mine.key, running.key, rows.workload("c").key, "team/gone-job"]

    reply = manager.post(
        "/workloads/bulk/", {"action": "priority", "priority": "9", "key": keys}, follow=True
    )

    results = reply.context["results"]
    assert [result.done for result in results] == [True, False, False, False]
    assert "is running" in results[1].text
    assert "manager of the queue default" in results[2].text
    assert list(Override.objects.values_list("uid", "priority")) == [(mine.uid, 9)]


def test_workloads_are_held_moved_and_resumed_in_bulk(admin):
    rows.queue()
    keys = [rows.workload(name).key for name in "ab"]
    admin.post("/workloads/bulk/", {"action": "hold", "why": "audit", "until": "2h", "key": keys})
    assert [hold.why for hold in Hold.objects.filter(until__isnull=False)] == ["audit", "audit"]
    admin.post("/workloads/bulk/", {"action": "move", "queue": "research", "until": "junk", "key": keys})
    assert Override.objects.filter(queue="research").count() == 2
    admin.post("/workloads/bulk/", {"action": "resume", "key": keys})
    assert not Hold.objects.exists()


def test_a_bad_bulk_value_keeps_the_selection_and_the_input(admin):
    key = rows.workload().key
    reply = admin.post("/workloads/bulk/", {"action": "priority", "priority": "high", "key": key})
    assert errors(reply).keys() == {"priority"}
    assert form_values(reply).items() >= {"key": key, "priority": "high", "action": "priority"}.items()


@pytest.mark.parametrize("count", [0, 201])
def test_a_bulk_action_needs_a_selection_of_a_sane_size(admin, count):
    reply = admin.post("/workloads/bulk/", {"action": "hold", "key": [f"a/{n}" for n in range(count)]})
    assert (reply.status_code, "Select from 1 to 200" in words(reply)) == (400, True)


@pytest.mark.parametrize("page", ["/workloads/", "/workloads/team/job-job/", "/queues/default/"])
def test_reasons_and_flags_are_shown_as_phrases(admin, page):
    rows.workload(reason="BlockedByServices", flags="ScaleUpPassed BadExpectedRuntime")
    text = words(admin.get(page))
    assert "blocked by services" in text
    assert set(re.findall(r"\b[A-Z][a-z]+[A-Z]\w+", text)) <= {"GitOps"}


def test_bulk_release_with_room_for_one_of_two_says_so_and_leaves_no_request(admin):
    rows.queue("default", capacity={"cpu": "1"})
    first, second = (rows.workload(name, reason="RoomSaved") for name in "ab")
    reply = admin.post("/workloads/bulk/", {"action": "release", "key": [first.key, second.key]}, follow=True)
    assert "Done for 1 of 2" in words(reply)
    assert "default has 0 of 1 free, counting the releases already asked for" in words(reply)
    assert list(Override.objects.values_list("uid", flat=True)) == [first.uid]


def test_reloading_the_results_repeats_nothing_and_keeps_the_failures_ticked(admin):
    keys = [rows.workload().key, rows.workload("runs", state="running").key]
    sent = admin.post("/workloads/bulk/", {"action": "priority", "priority": "9", "key": keys})
    admin.post("/workloads/bulk/", {"action": "resume", "key": keys})
    for _ in range(2):
        reply = admin.get(sent["Location"])
        assert "Done for 1 of 2" in words(reply)
        assert form_values(reply).items() >= {"key": keys[1], "action": "priority", "priority": "9"}.items()
    assert Event.objects.count() == 1
    assert admin.get("/workloads/bulk/?results=forgotten")["Location"] == "/workloads/"


def test_a_bulk_result_carries_its_warning(admin):
    rows.queue("tiny", capacity={"cpu": "500m"})
    reply = admin.post(
        "/workloads/bulk/", {"action": "move", "queue": "tiny", "key": rows.workload().key}, follow=True
    )
    assert "done, with a warning Moved. It will not be released as things stand" in words(reply)


def test_a_manager_can_tick_and_move_to_only_what_they_manage(sign_in):
    manager = sign_in("manager", queues=["research"])
    mine, _ = rows.workload("a", queue="research"), rows.workload("b")
    reply = manager.get("/workloads/")
    assert re.findall(r'name="key" value="(.*?)"', source(reply)) == [mine.key]
    assert reply.context["move_targets"] == ["research"]
    assert 'id="action-move"' not in source(manager.get(f"/workloads/{mine.key}/"))
