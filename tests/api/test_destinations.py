import pytest

from queues.models import Event
from queues.models.notifications import Destination
from tests import rows
from tests.api.support import refusal
from tests.receivers import SECRET

# These are only saved, which contacts nothing.
SLACK = "https://hooks.slack.com/services/T00000000/B00000000/s3cr3tT0KEN"
TEAMS = (
    "https://prod-1.westus.logic.azure.com:443/workflows/0123456789abcdef0123456789abcdef/triggers/manual/paths/"
    "invoke?api-version=2016-06-01&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=s3cr3t"
)


def add(api, address="json://127.0.0.1/s3cr3t", **values):
    return api.post("destinations/", {"queue": "default", "name": "chat", "address": address, **values})


@pytest.mark.parametrize(
    ("address", "service"),
    [
        (SLACK, "Slack"),
        (TEAMS, "Teams"),
        ("mailtos://me:s3cr3t@example.com?to=team@example.com", "E-mail"),
        ("https://hooks.example.com/s3cr3t", "Webhook"),
        ("JSONS://hooks.example.com/?+Authorization=Bearer s3cr3t", "Webhook"),
    ],
)
def test_an_address_is_recognised_and_never_seen_again(api, address, service):
    reply = add(api, address)
    assert (reply.status_code, reply.json()["service"], reply.json()["state"]) == (201, service, "new")
    everything = [reply.json(), api.read("destinations/"), api.read("events/"), *Destination.objects.values()]
    assert "s3cr3t" not in str(everything)


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        *[
            (f"{scheme}://s3cr3t", "starts with any of")
            for scheme in ("syslog", "dbus", "gnome", "cups", "file")
        ],
        ("s3cr3t@example.com", "mailtos://"),
        ("slack://T0/B0/s3cr3t?Template=card.json", "Leave out the option template"),
        (f"{SLACK}?template=card.json", "Leave out the option template"),
        ("mailtos://me:s3cr3t@example.com?pgppub=key.asc", "reads or fetches a file"),
        ("json://127.0.0.1/s3cr3t?optional=yes", "Leave out the option optional"),
        ("tgram://s3cr3t", "Telegram cannot use this address"),
        ("https://[s3cr3t", "cannot use this address"),
        ("https://example.com:s3cr3t/", "cannot use this address"),
        ("https:///s3cr3t", "cannot use this address"),
        ("json://127.0.0.1/s3cr3t\njson://127.0.0.1/other", "one line"),
        ("json://127.0.0.1/" + "s3cr3t" * 400, "up to 2000"),
        ("", "Give the address"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_address_is_refused_without_being_repeated(api, address, cause):
    said = refusal(add(api, address), "address")
    assert cause in said
    assert "s3cr3t" not in said
    assert not Destination.objects.exists()


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("queue", "absent", "no queue named absent"),
        ("name", "chat", "already"),
        ("name", " ", "Give a name"),
        ("events", [], "at least one"),
        ("events", ["faild"], "is not one of failed"),
        ("long_wait_seconds", "soon", "not a duration"),
    ],
)
def test_bad_fields_name_their_cause(api, field, value, cause):
    add(api)
    assert cause in refusal(add(api, **{"name": "other", field: value}), field)


def test_what_was_read_can_be_sent_back_and_keeps_the_address(api, hook):
    read = add(api, hook.address).json()
    path = f"destinations/{read['id']}/"
    assert api.put(path, read).json() == read
    assert Event.objects.filter(action="destination saved").count() == 1
    assert api.patch(path, {"events": "stuck, failed"}).json()["events"] == ["failed", "stuck"]
    assert api.post(f"{path}test/").json() == {"delivered": True, "problem": ""}
    assert (hook.paths, hook.messages[0]["title"]) == ([f"/hooks/{SECRET}"], "default: a test")


def test_a_test_that_fails_shows_in_the_reply_the_list_and_the_metrics(api, hook):
    hook.status = 404
    reply = api.post(f"destinations/{add(api, hook.address).json()['id']}/test/")
    assert reply.json() == {"delivered": False, "problem": "The service answered HTTP 404."}
    assert api.column("destinations/", "state", queue="default") == ["failing"]
    metrics = api.get("/metrics").content.decode()
    for name, value in (
        ("destination_failing", 1),
        ("notifications_failed_total", 1),
        ("notifications_sent_total", 0),
    ):
        assert f'karmada_queues_{name}{{destination="chat",queue="default"}} {value}.0' in metrics


def test_a_deleted_queue_takes_its_destinations_with_it(api):
    rows.queue()
    add(api, queue="research")
    add(api)
    assert api.delete("queues/research/").status_code == 204
    assert api.column("destinations/", "queue") == ["default"]
    assert "destinations for notifications are deleted: chat" in Event.objects.first().text
