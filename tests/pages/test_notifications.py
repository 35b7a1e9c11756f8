from queues.models.notifications import Destination
from tests import rows
from tests.pages.reading import errors, form_values, source, words
from tests.receivers import SECRET
from tests.services.notifications.support import attach


def test_an_admin_adds_a_destination_to_a_queue_tests_it_and_deletes_it(admin, hook):
    rows.queue()
    typed = form_values(admin.get("/notifications/new/?queue=research"))
    typed |= {"name": "chat", "address": hook.address, "events": ["failed", "released"]}
    assert "chat Webhook research failed, released after 10m new" in words(
        admin.post("/notifications/new/", typed, follow=True)
    )
    page = f"/notifications/{Destination.objects.get().pk}/"
    assert "A test message was delivered to chat." in words(admin.post(f"{page}test/", follow=True))
    admin.get(f"{page}test/")
    assert len(hook.messages) == 1
    assert "There are no destinations" in words(admin.post(page, {"delete": ""}, follow=True))


def test_no_page_shows_the_address_and_an_edit_that_leaves_it_empty_keeps_it(admin, hook):
    row = attach(hook)
    page = f"/notifications/{row.pk}/"
    typed = form_values(admin.get(page)) | {"events": ["stuck"]}
    refused = admin.post(page, typed | {"address": hook.address, "name": ""})
    assert list(errors(refused)) == ["name"]
    assert admin.post(page, typed).status_code == 302
    assert Destination.objects.values_list("sealed_address", "events").get() == (
        row.sealed_address,
        ["stuck"],
    )
    tables = "/admin/queues/destination/"
    for reply in (
        refused,
        *map(admin.get, (page, "/notifications/", "/events/", tables, f"{tables}{row.pk}/change/")),
    ):
        assert "chat" in source(reply) or reply is refused
        assert SECRET not in source(reply)
        assert row.sealed_address not in source(reply)


def test_a_failure_shows_on_the_list_and_the_overview(admin, hook):
    hook.status = 410
    reply = admin.post(f"/notifications/{attach(hook).pk}/test/", follow=True)
    assert "The test did not reach chat. The service answered HTTP 410." in words(reply)
    assert "/notifications/?show=problems" in source(admin.get("/"))
    assert "HTTP 410" in words(admin.get("/notifications/?show=problems"))


def test_a_queues_list_has_its_parents_destinations_and_a_manager_can_only_look(sign_in, hook):
    rows.department()
    row = attach(hook, "dept", "above")
    attach(hook, "batch", "beside")
    client = sign_in("manager", queues=["dept"])
    text = words(client.get("/notifications/?queue=research"))
    assert ("above" in text, "beside" in text, "Test" in text) == (True, False, False)
    for page in ("new/", f"{row.pk}/", f"{row.pk}/test/"):
        assert client.post(f"/notifications/{page}", {"delete": ""}).status_code == 403
    assert hook.messages == []
