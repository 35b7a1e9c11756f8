from queues.models import Queue
from queues.services.queues.queue_file import MAX_BYTES
from tests import rows
from tests.api.support import Api, detail, refusal

FILE = "queues: [{name: default, priority: 5}]"


def test_the_body_is_the_file_whatever_it_is_sent_as(api):
    for content_type in ("application/yaml", "application/x-www-form-urlencoded", "application/json"):
        assert api.post("setup/?dry_run=true", FILE, content_type).json() == {
            "changes": [{"action": "change", "name": "default", "differences": {"priority": [0, 5]}}],
            "notes": [],
        }
    assert Queue.objects.get().priority == 0


def test_bad_requests_name_their_cause(api):
    assert "The file is empty" in refusal(api.post("setup/"), "file")
    assert "boolean" in refusal(api.post("setup/?dry_run=perhaps", FILE), "dry_run")
    assert "Did you mean dry_run?" in refusal(api.post("setup/?dry-run=true", FILE), "dry-run")
    assert "goes with prune" in refusal(api.post("setup/?move_to=default", FILE), "move_to")
    assert "8 MiB" in detail(api.post("setup/", "#" * (MAX_BYTES + 1), "application/yaml"), 413)
    assert Queue.objects.get().priority == 0


def test_a_login_needs_its_csrf_token():
    browser = Api(enforce_csrf_checks=True)
    browser.force_login(rows.user(role="admin"))
    assert "CSRF" in detail(browser.post("setup/", FILE, "text/plain"), 403)


def test_a_limited_user_exports_only_their_own(limited):
    rows.schedule()
    rows.schedule(target="research")
    exported = limited.read("setup/", all="true")
    assert [queue["name"] for queue in exported["queues"]] == ["research"]
    assert [schedule["target"] for schedule in exported["schedules"]] == ["research"]
