import pytest

from queues.models import Event, Federation, Hold, Override, Queue
from queues.services import holds
from queues.services.access import COMMAND_LINE
from queues.services.queues import definitions
from tests import rows
from tests.pages.reading import errors, form_values, limit_rows, words

NEW, EDIT = "/queues/_new/", "/queues/research/edit/"


@pytest.mark.parametrize("name", ["new", "edit", "team.a_1"])
def test_a_queue_is_created_from_a_name_alone_and_has_its_own_page(admin, name):
    reply = admin.post(NEW, {"name": name}, follow=True)
    assert reply.redirect_chain == [(f"/queues/{name}/", 302)]
    assert reply.context["queue"].name == name
    assert Event.objects.get().who == "admin"


def test_a_form_as_people_type_it_gives_a_clean_queue(admin):
    typed = {
        "name": " ml ",
        "capacity": "CPU = 10\r\n\r\nmemory: 32Gi ",
        "namespaces": "a, b-*\r\n",
        "priority": " 5",
    }
    admin.post(NEW, form_values(admin.get(NEW)) | typed)
    queue = Queue.objects.get(name="ml")
    assert (queue.capacity, queue.namespaces, queue.priority) == (
        {"cpu": "10", "memory": "32Gi"},
        ["a", "b-*"],
        5,
    )


def test_each_error_is_beside_its_field_and_the_input_is_kept(admin):
    typed = {"name": "no good", "capacity": "memory: 8GB", "priority": "high", "weight": "3"}
    reply = admin.post(NEW, typed)
    assert reply.status_code == 400
    assert errors(reply).keys() == {"name", "capacity", "priority"}
    assert "did you mean 8Gi or 8G?" in words(reply)
    assert ("memory", "", "", typed.pop("capacity").removeprefix("memory: ")) in limit_rows(reply)
    assert form_values(reply).items() >= typed.items()
    assert Queue.objects.count() == 1


def test_saving_an_untouched_form_changes_nothing(admin):
    rows.queue(capacity={"cpu": "1500m", "memory": "1073741825"}, namespaces=["a", "b"], max_priority=0)
    assert admin.post(EDIT, form_values(admin.get(EDIT))).status_code == 302
    assert not Event.objects.exists()


def test_the_second_of_two_editors_is_told_and_neither_loses_a_change(admin):
    rows.queue(capacity={"cpu": "4", "memory": "1Gi"})
    opened = form_values(admin.get(EDIT))
    theirs = {"priority": 7, "capacity": "cpu: 6", "weight": 2}
    definitions.update(actor=COMMAND_LINE, name="research", values=theirs)

    told = admin.post(EDIT, opened | {"weight": "9", "namespaces": "mine"})

    assert "Someone else changed research" in words(told)
    assert "Priority: from 0 to 7" in words(told)
    assert "Weight: from 1 to 2 . You changed this too" in words(told)
    assert Queue.objects.get(name="research").weight == 2
    assert admin.post(EDIT, form_values(told)).status_code == 302
    queue = Queue.objects.get(name="research")
    assert (queue.priority, queue.capacity, queue.weight, queue.namespaces) == (7, {"cpu": "6"}, 9, ["mine"])


def test_an_edit_leaves_a_hold_as_it_is(admin):
    rows.queue()
    holds.hold(actor=COMMAND_LINE, scope="queue", target="research", why="audit")
    admin.post(EDIT, form_values(admin.get(EDIT)) | {"priority": "3"})
    assert (Hold.objects.get().why, Queue.objects.get(name="research").priority) == ("audit", 3)


def test_the_federations_capacity_and_order_are_set(admin):
    typed = {"capacity": "cpu: 100", "order": "fair-share", "follow_clusters": "on"}
    admin.post("/federation/", form_values(admin.get("/federation/")) | typed)
    federation = Federation.load()
    assert (federation.capacity, federation.order, federation.follow_clusters) == (
        {"cpu": "100"},
        "fair-share",
        True,
    )


def test_a_queue_with_work_is_deleted_only_once_another_takes_it(admin):
    rows.queue()
    rows.workload(queue="research")
    assert "Name a queue to take" in words(admin.post("/queues/research/delete/"))
    assert "move_to" in errors(admin.post("/queues/research/delete/", {"move_to": "nowhere"}))
    assert admin.post("/queues/research/delete/", {"move_to": "default"}).status_code == 302
    assert (Queue.objects.get().name, Override.objects.get().queue) == ("default", "default")


def test_a_namespace_gets_a_queue_sized_from_its_peak_in_one_step(admin):
    rows.namespace("ml", peak={"cpu": "10500m", "memory": "10Gi", "nvidia.com/gpu": "4", "pods": "9"})
    assert "13 cpu, 12Gi memory, 4 nvidia.com/gpu Create queue" in words(admin.get("/namespaces/"))
    admin.post("/namespaces/ml/queue/")
    queue = Queue.objects.get(name="ml")
    assert (queue.namespaces, queue.capacity) == (
        ["ml"],
        {"cpu": "13", "memory": "12Gi", "nvidia.com/gpu": "4"},
    )
    assert "Create queue" not in words(admin.get("/namespaces/"))


def test_sizing_falls_back_to_the_form_when_the_name_is_taken(admin):
    rows.queue("ml")
    rows.namespace("ml", peak={"cpu": "10"})
    reply = admin.post("/namespaces/ml/queue/", follow=True)
    assert "already a queue named ml" in words(reply)
    assert limit_rows(reply)[0] == ("cpu", "", "", "12")


def review(admin, opened, capacity):
    """Press "Review and save" on the queue's page as it was opened, and return the form that follows."""
    return form_values(admin.get(EDIT, {"name": "research", "was": opened["was"], "capacity": capacity}))


def test_a_capacity_from_the_queues_page_does_not_drop_limits_that_were_added_meanwhile(admin):
    rows.queue(capacity={"cpu": "4"})
    opened = form_values(admin.get("/queues/research/"))
    definitions.update(actor=COMMAND_LINE, name="research", values={"capacity": "cpu: 4, memory: 8Gi"})
    told = admin.post(EDIT, review(admin, opened, "cpu: 10"))
    assert "Capacity: from cpu: 4 to cpu: 4, memory: 8Gi . The form now has" in words(told)
    assert Queue.objects.get(name="research").capacity == {"cpu": "4", "memory": "8Gi"}
    admin.post(EDIT, form_values(told))
    assert Queue.objects.get(name="research").capacity == {"cpu": "10", "memory": "8Gi"}


def test_a_capacity_from_the_queues_page_is_saved_if_no_one_else_has_edited(admin):
    rows.queue(capacity={"cpu": "4", "memory": "8Gi"})
    opened = form_values(admin.get("/queues/research/"))
    assert admin.post(EDIT, review(admin, opened, "cpu: 10")).status_code == 302
    assert Queue.objects.get(name="research").capacity == {"cpu": "10"}


@pytest.mark.parametrize(
    ("form", "hold"),
    [
        (EDIT, "/queues/research/hold/"),
        ("/federation/", "/federation/hold/"),
        ("/admin/queues/federation/1/change/", "/federation/hold/"),
    ],
)
def test_a_hold_does_not_make_a_form_stale(admin, form, hold):
    rows.queue()
    opened = form_values(admin.get(form))
    admin.post(hold)
    assert admin.post(form, opened | {"capacity": '{"cpu": "3"}'}).status_code == 302
    assert Hold.objects.exists()


@pytest.mark.parametrize(("typed", "moved"), [({"namespaces": "team, lab"}, 1), ({"priority": "3"}, 0)])
def test_running_work_moves_in_by_default_only_when_a_namespace_is_added(admin, typed, moved):
    rows.queue(namespaces=["team"])
    rows.workload(state="running")
    values = form_values(admin.get(EDIT)) | typed
    assert ("research takes over 1 workload" in words(admin.post("/what-if/preview/", values))) == moved
    admin.post(EDIT, values)
    assert Override.objects.filter(queue="research").count() == moved


@pytest.mark.parametrize(("form", "post"), [(NEW, NEW), ("/namespaces/", "/namespaces/team/queue/")])
def test_a_new_queue_takes_its_namespaces_running_work_by_default(admin, form, post):
    rows.namespace("team", peak={"cpu": "1"})
    rows.workload(state="running")
    reply = admin.post(
        post, form_values(admin.get(form)) | {"name": "team", "namespaces": "team"}, follow=True
    )
    assert "team takes over 1 workload from other queues." in words(reply)
    assert Override.objects.get().queue == "team"


def test_work_that_is_charged_elsewhere_is_shown_and_can_be_moved_in_later(admin):
    rows.queue(namespaces=["team"])
    rows.workload(state="running", routed_queue="research", flags="ChargedElsewhere")
    rows.federation_status(counts={"ChargedElsewhere": 1})
    rows.queue_status("default", counts={"ChargedElsewhere": 1})
    assert "Charged to another queue" in words(admin.get("/"))
    assert "1 running workload charged here would go to another" in words(admin.get("/queues/default/"))
    assert "1 running workload would come here if new" in words(admin.get("/queues/research/"))
    assert "That is research" in words(admin.get("/workloads/team/job-job/"))
    admin.post("/queues/research/move-in/")
    assert Override.objects.get().queue == "research"


def test_deleting_offers_the_other_queues_and_previews_what_follows(admin):
    rows.queue(namespaces=["team"])
    rows.queue("batch", namespaces=["ci"])
    rows.workload(queue="research", reason="QueueHeld")
    holds.hold(actor=COMMAND_LINE, scope="queue", target="research")
    page = admin.get("/queues/research/delete/")
    assert "No queue batch default" in words(page)
    bare = words(admin.post("/queues/research/delete/preview/", {"move_to": "batch"}))
    assert "Releases 1 waiting job now." in bare
    assert "New work from team goes to default, which has no limit. Its hold is lifted." in bare
    admin.post("/queues/research/delete/", form_values(page) | {"move_to": "batch"})
    assert (Queue.objects.get(name="batch").namespaces, Hold.objects.get().target) == (
        ["ci", "team"],
        "batch",
    )


@pytest.mark.parametrize("form", [EDIT, "/federation/"])
def test_a_capacity_with_a_doubtful_unit_gets_a_hint_as_it_is_typed_and_once_saved(admin, form):
    rows.queue()
    typed = form_values(admin.get(form)) | {"capacity": "memory: 16\r\ncpu: 4Gi"}
    for reply in (admin.post("/what-if/preview/", typed), admin.post(form, typed, follow=True)):
        assert "Did you mean 16Gi?" in words(reply)
        assert "Did you mean 4?" in words(reply)
