import pytest
from django.apps import apps

from queues.models import Event, Federation, Hold, KindRule, Queue, Workload
from queues.services import holds
from queues.services.access import COMMAND_LINE
from tests import rows
from tests.pages.reading import form_values, source, words

ADD = "/admin/queues/queue/add/"


@pytest.mark.parametrize(
    "model", list(apps.get_app_config("queues").get_models()), ids=lambda model: model.__name__
)
def test_every_model_is_listed(admin, model):
    assert admin.get(f"/admin/queues/{model._meta.model_name}/").status_code == 200


def test_signing_in_goes_through_the_limited_page(client):
    rows.user(role="admin", password="a long enough phrase")
    reply = client.post("/admin/login/", {"username": "admin", "password": "a long enough phrase"})
    assert reply.url == "/accounts/login/?next=/admin/"
    assert client.get("/").status_code == 302


def test_a_queue_is_written_through_the_services(admin):
    admin.post(ADD, form_values(admin.get(ADD)) | {"name": "ml", "capacity": '{"CPU": 0.5}'})
    queue = Queue.objects.get(name="ml")
    page = f"/admin/queues/queue/{queue.pk}/change/"
    admin.post(page, form_values(admin.get(page)) | {"priority": "4"})
    queue.refresh_from_db()
    assert (queue.capacity, queue.priority, Federation.load().revision > 0) == ({"cpu": "500m"}, 4, True)
    assert [event.action for event in Event.objects.all()] == ["queue changed", "queue created"]


def test_the_services_errors_appear_in_the_form(admin):
    reply = admin.post(ADD, form_values(admin.get(ADD)) | {"name": "ml", "capacity": '{"gpu": 1}'})
    assert "did you mean nvidia.com/gpu?" in words(reply)
    assert Queue.objects.count() == 1


def test_a_queue_with_work_is_not_deleted(admin):
    page = f"/admin/queues/queue/{rows.queue().pk}/delete/"
    rows.workload(queue="research")
    assert "Name a queue to take" in words(admin.post(page, {"post": "yes"}, follow=True))
    Workload.objects.all().delete()
    admin.post(page, {"post": "yes"})
    assert Event.objects.get().action == "queue deleted"


def test_the_federation_kinds_and_holds_are_written_through_the_services(admin):
    hold = holds.hold(actor=COMMAND_LINE, scope="federation")
    admin.post("/admin/queues/federation/1/change/", {"capacity": '{"cpu": 9}', "order": "fair-share"})
    admin.post("/admin/queues/kindrule/add/", {"kind": "Thing.example.com", "workload": "true"})
    admin.post(f"/admin/queues/hold/{hold.pk}/change/", {"why": "audit"})
    assert (Federation.load().capacity, KindRule.objects.get().workload) == ({"cpu": "9"}, True)
    assert (Hold.objects.get().who, Hold.objects.get().why) == ("admin", "audit")
    admin.post(f"/admin/queues/hold/{hold.pk}/delete/", {"post": "yes"})
    assert Event.objects.first().action == "resumed"


def test_the_leaders_tables_are_read_only(admin):
    rows.workload()
    page = "/admin/queues/workload/team_2Fjob-job"
    assert "job-job" in source(admin.get(f"{page}/change/"))
    assert [admin.post(f"{page}/{action}/").status_code for action in ("change", "delete")] == [403, 403]


def test_the_second_of_two_editors_is_told_before_anything_is_replaced(admin):
    page = f"/admin/queues/queue/{rows.queue().pk}/change/"
    opened = form_values(admin.get(page))
    admin.post(page, opened | {"priority": "1"})
    told = admin.post(page, opened | {"priority": "2"})
    assert "Someone else changed this" in words(told)
    assert Queue.objects.get(name="research").priority == 1
    admin.post(page, form_values(told))
    assert Queue.objects.get(name="research").priority == 2
