"""What the pages show of the tree, loans and preemptions."""

import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from queues.models import Event, Federation, Hold, Queue
from queues.models.samples import Sample
from queues.services.history import samples
from tests import rows
from tests.pages.reading import source, words

JOB = "/workloads/team/job-job/"


@pytest.fixture(autouse=True)
def _department(leading):
    rows.department()


@pytest.fixture
def limited(sign_in):
    return sign_in("manager", queues=["research"], limited=True)


def table(reply):
    return [(row.queue.name, row.depth) for row in reply.context["queues"]]


def bar(reply, queue):
    """Each part of its first bar that has a width: where it starts and how wide it is, in percent."""
    svg = re.search(rf'id="queue-{queue}".*?</svg>', source(reply), re.DOTALL)[0]
    parts = re.findall(r'<rect class="(\w+)[^"]*" x="([\d.]+)%" width="([\d.]+)%"', svg)
    return {name: (float(x), float(width)) for name, x, width in parts if float(width)}


@pytest.mark.parametrize("page", ["/", "/queues/"])
def test_each_parent_is_followed_by_its_children_in_order_of_priority(admin, page):
    rows.queue("research", priority=9)
    rows.queue("urgent", priority=5)
    rows.queue("night", parent="batch")
    assert table(admin.get(page)) == [
        ("urgent", 0), ("default", 0), ("dept", 0), ("research", 1), ("batch", 1), ("night", 2),
    ]  # fmt: skip


def test_a_queue_without_its_parent_above_it_says_where_it_belongs(admin):
    found = admin.get("/queues/?search=batch")
    assert (table(found), '"below">in dept<' in source(found)) == ([("batch", 0)], True)
    Queue.objects.bulk_create(Queue(name=f"a{number:02}", parent="dept") for number in range(48))
    assert table(admin.get("/queues/?page=2")) == [("batch", 0), ("research", 0)]
    assert table(admin.get("/queues/?ordering=-name"))[:2] == [("research", 0), ("dept", 0)]


def test_a_bar_is_split_into_guaranteed_borrowed_and_lent_and_says_so_in_words(admin):
    reply = admin.get("/")
    assert bar(reply, "batch") == {"used": (0, 50), "borrowed": (50, 25)}
    assert bar(reply, "research") == {"used": (0, 12.5), "reserve": (12.5, 12.5), "lent": (25, 25)}
    assert bar(reply, "dept") == {"used": (0, 87.5)}
    assert "6 / 8 shared 4 guaranteed 2 borrowed" in words(reply)
    assert "1 / 8 shared 4 guaranteed 2 lent" in words(reply)


def test_with_no_tree_no_page_speaks_of_sharing(admin):
    Queue.objects.update(parent="", guarantee={})
    Federation.objects.update(capacity={"cpu": "8"})
    rows.running(queue="batch", traits=rows.STOPPABLE_JOB)
    for page in ("/", "/queues/", "/queues/batch/", JOB):
        assert not re.search("guarantee|borrow|preempt|shared|overdue", words(admin.get(page)), re.IGNORECASE)


def test_the_tabs_cover_borrowers_parents_over_capacity_and_children_of_a_held_parent(admin):
    rows.queue("dept", capacity={"cpu": "6"})
    Hold.objects.create(scope="queue", target="dept", who="ada")
    shown = {
        tab: admin.get(f"/queues/?show={tab}").context["page"].rows for tab in ("borrowing", "over", "held")
    }
    assert shown == {"borrowing": ["batch"], "over": ["dept"], "held": ["dept", "batch", "research"]}
    assert "dept is over capacity" in words(admin.get("/"))
    assert "dept is held by ada" in words(admin.get("/queues/batch/"))


def test_a_parents_page_has_its_children_and_their_work(admin):
    rows.workload("waits", queue="research")
    rows.running("runs", queue="batch")
    rows.running("elsewhere")
    reply = admin.get("/queues/dept/")
    assert table(reply) == [("batch", 0), ("research", 0)]
    assert [row.workload.name for row in reply.context["line"]] == ["waits"]
    assert [row.name for row in reply.context["running"]] == ["runs"]


def test_a_parents_history_is_the_sum_of_its_childrens():
    now = timezone.now()
    for name, waited in (("research", 10), ("batch", 30)):
        Event.objects.create(queue=name, waited=waited, at=now.replace(second=0) - timedelta(seconds=10))
    samples.sample(now.replace(second=0))
    parent = Sample.objects.get(queue="dept")
    assert (parent.used, parent.releases, parent.waited, parent.longest_wait) == ({"cpu": 7000}, 2, 40, 30)


def test_a_queues_page_has_its_path_its_share_and_its_preemption_settings(admin):
    rows.queue("research", min_runtime_seconds=300, preempt_lower_priority=True)
    text = words(admin.get("/queues/research/"))
    assert "dept / research" in text
    assert (
        "Guaranteed 4 cpu Borrowed nothing Lent 2 cpu May be preempted work that ends, after its first 5m"
        in text
    )
    assert "stops lower in this queue" in text


def test_a_guarantee_with_no_capacity_above_it_is_said_to_do_nothing(admin):
    rows.queue("research", guarantee={"cpu": "4", "nvidia.com/gpu": "2"})
    assert "Its guarantee of nvidia.com/gpu does nothing" in words(admin.get("/queues/research/"))
    assert "does nothing" not in words(admin.get("/queues/batch/"))


def test_guarantees_that_the_clusters_cannot_keep_need_attention(admin):
    assert "shrunk" not in words(admin.get("/"))
    Federation.objects.update(follow_clusters=True)
    rows.federation_status(offered={"cpu": "6"})
    assert "They come to 8 cpu, and the federation has 6 cpu" in words(admin.get("/"))
    assert "Guaranteed 3 cpu Scaled down from 4 cpu" in words(admin.get("/queues/batch/"))


def test_entitled_work_needs_attention_after_ten_minutes(admin):
    for name, minutes in (("research", 11), ("batch", 9)):
        rows.queue_status(name, entitled_since=timezone.now() - timedelta(minutes=minutes))
    rows.federation_status(counts={"CannotBorrow": 2})
    titles = [item.title for item, _ in admin.get("/").context["attention"]]
    assert titles == ["research is not getting its guarantee", "Cannot borrow"]
    assert admin.get("/queues/?show=overdue").context["page"].rows == ["research"]


@pytest.mark.parametrize(
    ("queue", "values", "said"),
    [
        (
            {},
            {"traits": rows.STOPPABLE_JOB},
            "may be stopped for another queue's guarantee while batch borrows.",
        ),
        ({}, {"traits": rows.ELASTIC_JOB}, "may be shrunk to 2 replicas or stopped"),
        ({"preempt_lower_priority": True}, {"traits": rows.STOPPABLE_JOB}, "or for work of higher priority"),
        ({"min_runtime_seconds": 600}, {"traits": rows.STOPPABLE_JOB}, "Not in the first 10m"),
        ({"preemptible": "none"}, {"traits": rows.STOPPABLE_JOB}, "Never: batch lets nothing be preempted"),
        ({}, {"traits": {"stoppable": True}}, "Never: batch lets only work that ends"),
        (
            {},
            {"traits": rows.STOPPABLE_JOB | {"preemptible": False}},
            'karmada-queues/preemptible is "false"',
        ),
        ({}, {"traits": {"is_job": True}, "stop_obstacle": "it has volumes"}, "Never: it has volumes."),
    ],
)
def test_a_workload_says_how_it_may_be_preempted_or_why_not(admin, queue, values, said):
    rows.queue("batch", **queue)
    rows.running(queue="batch", **values)
    text = words(admin.get(JOB))
    assert said in text
    assert "Borrowing Yes: batch is 2 cpu above its guarantee" in text


def test_an_elastic_workload_says_how_many_of_its_replicas_run(admin):
    sizes = {"replicas": 12, "placed_replicas": 5, "charged": {"cpu": "5", "pods": "5"}}
    rows.workload(queue="research", traits=rows.ELASTIC_JOB, **sizes)
    text = words(admin.get(JOB))
    assert "5 of 12 replicas have room" in text
    assert "Borrowing No:" in text


def preempted_for_batch():
    winner = rows.running("winner", queue="batch").key
    values = {"reason": "Preempted", "detail": winner, "preempted_by": winner, "stopped": "preempted"}
    job = rows.workload(queue="research", **values)
    about = {"queue": "research", "workload": job.key, "uid": job.uid}
    Event.objects.create(action="preempted", for_workload=winner, for_queue="batch", **about)


def test_a_victim_says_for_whom_it_was_stopped(admin):
    preempted_for_batch()
    assert "stopped it for team/winner-job" in words(admin.get(JOB))
    for page in (JOB, "/events/"):
        assert "For team/winner-job in batch" in words(admin.get(page))


def test_a_limited_user_learns_nothing_of_the_winner_a_sibling_or_the_parents_use(limited):
    preempted_for_batch()
    rows.queue_status("batch", used={"cpu": "7373"}, entitled_since=timezone.now() - timedelta(hours=1))
    for page in (
        "/",
        "/queues/",
        "/queues/?show=borrowing",
        "/queues/research/",
        "/workloads/",
        JOB,
        "/events/",
    ):
        assert not re.search(r"winner|batch|dept|7,?37[34]\b", words(limited.get(page))), page
    assert limited.get("/queues/dept/").status_code == 404


def test_a_larger_tree_takes_no_more_queries(admin):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            for page in ("/", "/queues/", "/queues/dept/", "/queues/batch/", "/workloads/?queue=dept", JOB):
                assert admin.get(page).status_code == 200
        return len(captured)

    preempted_for_batch()
    few = queries()
    for number in range(5):
        rows.queue(f"group{number}", parent="dept")
        rows.queue_status(rows.queue(f"team{number}", parent=f"group{number}").name, used={"cpu": "1"})
        rows.workload(f"job{number}", queue=f"team{number}")
    assert queries() == few


def test_waiting_work_is_shown_the_room_in_each_ancestor_that_limits_it(admin):
    rows.workload(queue="research")
    assert re.search("Room in research cpu 1 / 8 shared .* Room in dept cpu 7 / 8", words(admin.get(JOB)))
