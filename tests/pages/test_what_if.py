import pytest

from queues.models import Federation, Queue, Workload
from tests import rows
from tests.pages.reading import errors, form_values, words


@pytest.fixture(autouse=True)
def three_wait():
    rows.queue(capacity={"cpu": "1"})
    rows.workload("first", queue="research", state="running")
    for name in "abc":
        rows.workload(name, queue="research")


def test_the_queue_form_shows_what_a_change_would_release_without_saving(admin):
    typed = form_values(admin.get("/queues/research/edit/")) | {"capacity": "cpu: 3"}
    assert "Releases 2 waiting jobs now. 1 would still wait." in words(admin.post("/what-if/preview/", typed))
    assert Queue.objects.get(name="research").capacity == {"cpu": "1"}


def test_a_raise_that_releases_nothing_says_what_is_still_in_the_way(admin):
    Federation.objects.update(capacity={"cpu": "1"})
    reply = admin.post("/what-if/preview/", {"name": "research", "capacity": "cpu: 9"})
    assert "federation full team/a-job needs 1 cpu; the federation has 0 of 1 free" in words(reply)


def test_the_preview_names_the_field_that_it_cannot_use(admin):
    reply = admin.post("/what-if/preview/", {"name": "research", "capacity": "gpu: 1"})
    assert "did you mean nvidia.com/gpu?" in errors(reply)["capacity"]


def test_a_tenant_learns_where_a_new_job_would_wait(sign_in):
    question = {"about": "workload", "namespace": "team", "queue": "research", "requests": "cpu: 1"}
    assert "It would wait in research, at place 4." in words(sign_in("viewer").get("/what-if/", question))


def test_the_federations_question_can_be_asked(admin):
    reply = admin.get("/what-if/", {"about": "federation", "capacity": "cpu: 0", "order": "fair-share"})
    assert "never fits" in words(reply)


def test_a_queue_whose_capacity_is_left_empty_keeps_it(admin):
    reply = admin.get("/what-if/", {"about": "queue", "name": "research", "capacity": "", "priority": "5"})
    assert "Releases nothing more now." in words(reply)


def test_a_bad_question_is_answered_beside_its_fields(admin):
    reply = admin.get("/what-if/", {"about": "workload", "namespace": "", "replicas": "many"})
    assert errors(reply).keys() == {"namespace", "replicas"}


def test_a_queue_that_does_not_exist_is_not_answered_for(admin):
    reply = admin.get("/what-if/", {"about": "queue", "name": "reserch", "capacity": "cpu: 9"})
    assert errors(reply) == {"name": "There is no queue named reserch. Did you mean research?"}


def test_a_job_in_an_unmanaged_namespace_gets_a_warning(admin):
    reply = admin.get("/what-if/", {"about": "workload", "namespace": "kube-system"})
    assert "No managed namespace is named kube-system" in words(reply)


def test_the_preview_names_every_job_that_it_would_release(admin):
    Workload.objects.bulk_create(rows.unsaved_workload(f"more-{n}", queue="research") for n in range(120))
    text = words(admin.post("/what-if/preview/", {"name": "research", "capacity": ""}))
    assert ("and 117 more" in text, text.count("-job")) == (True, 123)


def test_the_previews_last_release_and_first_in_line_are_its_own_queues(admin):
    rows.queue("idle")
    answer = admin.post("/what-if/preview/", {"name": "idle", "capacity": "cpu: 1"}).context["answer"]
    assert answer.waiting == []
    assert answer.outcome.endswith("0 would still wait in idle, and 3 in other queues.")
