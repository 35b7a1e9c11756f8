"""The editor of rows, as a browser with no JavaScript sends it."""

import pytest

from queues.models import Event, Federation, Queue
from queues.services.access import COMMAND_LINE
from queues.services.queues import definitions
from tests import pools, rows
from tests.pages.reading import form_values, limit_rows, words
from tests.pools import GPU

EDIT = "/queues/ml/edit/"


@pytest.fixture(autouse=True)
def gpus(db):
    pools.populate()


def row(number, **parts):
    return {f"limit-{number}-{part}": value for part, value in parts.items()}


def stored():
    queue = Queue.objects.get(name="ml")
    return queue.guarantee, queue.capacity


def test_it_offers_what_the_clusters_have_with_the_use_of_each(admin):
    page = admin.get(EDIT)
    assert limit_rows(page) == [
        ("cpu", "", "", "8"),
        ("memory", "", "", ""),
        (GPU, "", "", ""),
        (GPU, "a100", "", ""),
        (GPU, "h100", "", "2"),
    ]
    uses = [each.use for _, each in page.context["limits"]["rows"]]
    assert uses[:5] == ["1.5 of 208", "", "2 of 20", "0 of 4", "2 of 16"]
    assert admin.post(EDIT, form_values(page)).status_code == 302
    assert not Event.objects.exists()


def test_rows_are_changed_cleared_and_added(admin):
    typed = row(0, capacity="") | row(3, guarantee=" 1", capacity="3 ") | {"pools": "a100 H100"}
    typed |= row(10, resource="CPU", pool="h100", capacity="1.5")
    assert admin.post(EDIT, form_values(admin.get(EDIT)) | typed).status_code == 302
    assert stored() == ({f"{GPU}@a100": "1"}, {"cpu@h100": "1500m", f"{GPU}@a100": "3", f"{GPU}@h100": "2"})
    assert Queue.objects.get(name="ml").pools == ["a100", "h100"]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"resource": "gpu", "pool": "h100", "capacity": "1"}, f"did you mean {GPU}@h100?"),
        ({"resource": "cpu", "pool": "gone", "capacity": "1"}, "there is no pool named gone"),
        ({"resource": "cpu", "capacity": "1"}, "cpu is given twice"),
        ({"resource": "pods", "guarantee": "2", "capacity": "1"}, "more than the capacity of ml"),
        ({"resource": "memory", "pool": "h100", "capacity": "8GB"}, "did you mean 8Gi or 8G?"),
        ({"capacity": "4"}, "Name the resource"),
        ({"resource": "pods: 4"}, "its figures in their own columns"),
        ({"resource": "pods", "capacity": "4, memory: 1Gi"}, "one quantity in each column"),
    ],
)
def test_a_bad_row_is_refused_and_comes_back_as_it_was_typed(admin, typed, cause):
    before = stored()
    reply = admin.post(EDIT, form_values(admin.get(EDIT)) | row(5, **typed))
    assert (reply.status_code, stored()) == (400, before)
    assert cause in words(reply)
    assert form_values(reply).items() >= row(5, **typed).items()


def test_a_post_with_the_text_field_works_and_keeps_the_pools(admin):
    assert admin.post(EDIT, {**_old_form(), "capacity": "cpu: 3\r\ncpu@a100: 1"}).status_code == 302
    assert stored()[1] == {"cpu": "3", "cpu@a100": "1"}
    assert Queue.objects.get(name="ml").pools == ["h100", "a100"]


def test_text_that_cannot_be_read_comes_back_as_rows_that_are_still_refused(admin):
    refused = admin.post(EDIT, {**_old_form(), "capacity": "cpu: 3\r\npods4"})
    assert admin.post(EDIT, form_values(refused)).status_code == 400
    assert ("cpu", "", "", "3") in limit_rows(refused)


def _old_form():
    numbers = {"priority": 0, "backfill_seconds": 600, "weight": 1, "max_attempts": 3, "version": 1}
    return {"order": "priority", "preemptible": "jobs", **numbers}


def test_two_editors_rows_are_merged(admin):
    opened = form_values(admin.get(EDIT))
    definitions.update(actor=COMMAND_LINE, name="ml", values={"capacity": f"cpu: 9, {GPU}@h100: 2"})
    told = admin.post(EDIT, opened | row(4, capacity="5"))
    admin.post(EDIT, form_values(told))
    assert stored()[1] == {"cpu": "9", f"{GPU}@h100": "5"}


def test_the_preview_reads_the_rows(admin):
    rows.queue("small", capacity={"cpu": "0"})
    rows.workload(queue="small")
    typed = form_values(admin.get("/queues/small/edit/")) | row(0, capacity="1")
    assert "Releases 1 waiting job now." in words(admin.post("/what-if/preview/", typed))


def test_a_new_queue_and_the_federation_take_rows(admin):
    admin.post(
        "/queues/_new/", form_values(admin.get("/queues/_new/")) | {"name": "n"} | row(0, capacity="2")
    )
    assert Queue.objects.get(name="n").capacity == {"cpu": "2"}
    page = admin.get("/federation/")
    assert "limit-0-guarantee" not in form_values(page)
    admin.post("/federation/", form_values(page) | row(4, capacity="12"))
    assert Federation.load().capacity == {f"{GPU}@h100": "12"}
