import pytest

from queues.models import Event, Federation, Override, Queue
from tests import rows
from tests.api.support import detail, refusal


def test_a_name_is_all_that_a_new_queue_needs(api):
    reply = api.post("queues/", {"name": "research"})
    assert reply.status_code == 201
    assert reply.json() == {
        "name": "research", "priority": 0, "capacity": {}, "namespaces": [], "max_priority": None,
        "held": False, "backfill_seconds": 600, "order": "priority", "weight": 1, "version": 1, "hold": None,
        "held_above": "", "effective_guarantee": {}, "borrowed": {}, "lent": {},
        "used": {}, "wanted": {}, "pending": 0, "running": 0, "counts": {},
        "start_timeout_seconds": None, "max_attempts": 3, "max_runtime_seconds": None,
        "parent": None, "guarantee": {}, "preemptible": "jobs", "preempt_lower_priority": False,
        "min_runtime_seconds": 0, "elastic": False, "pools": [],
        "effective_pools": [], "used_by_pool": {}, "wanted_by_pool": {},
    }  # fmt: skip


def test_every_field_is_stored(api):
    given = {
        "name": "ml.team-a.json", "priority": -5, "capacity": {"cpu": "1500m", "nvidia.com/gpu": "0"},
        "namespaces": ["ml-*"], "max_priority": 9, "held": True, "backfill_seconds": 0, "order": "fifo",
        "weight": 3, "start_timeout_seconds": 90, "max_attempts": 5, "max_runtime_seconds": 5400,
    }  # fmt: skip
    assert api.post("queues/", given).json().items() >= given.items()
    assert api.read("queues/ml.team-a.json/").items() >= given.items()


@pytest.mark.parametrize(
    ("given", "seconds"),
    [(90, 90), ("90", 90), ("45m", 2700), (" 1H 30m ", 5400), ("1.1h", 3960), (None, None)],
)
def test_a_time_limit_is_given_as_any_duration_and_shown_in_seconds(api, given, seconds):
    rows.queue(max_runtime_seconds=1)
    assert (
        api.patch("queues/research/", {"max_runtime_seconds": given}).json()["max_runtime_seconds"] == seconds
    )


def test_use_and_backlog_are_the_leaders_figures(api):
    counts = {"pending": 3, "running": 1, "QueueFull": 3}
    rows.queue_status(used={"cpu": "2500m", "memory": "1Gi"}, wanted={"cpu": "6"}, counts=counts)
    queue = api.read("queues/default/")
    assert (queue["used"], queue["wanted"]) == ({"cpu": "2500m", "memory": "1Gi"}, {"cpu": "6"})
    assert (queue["pending"], queue["running"], queue["counts"]) == (3, 1, counts)


def test_queues_are_listed_in_the_order_of_a_round(api):
    for name, priority in {"low": -1, "b": 5, "a": 5}.items():
        rows.queue(name, priority=priority)
    assert api.column("queues/") == ["a", "b", "default", "low"]
    assert api.column("queues/", ordering="-name") == ["low", "default", "b", "a"]
    assert api.column("queues/", search="LO") == ["low"]


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ('{"cpu": "1E"}', {"cpu": "1E"}),
        ('{"memory": "2Ti"}', {"memory": "2Ti"}),
        ('{"memory": "1073741824"}', {"memory": "1Gi"}),
        ('{"memory": "1G"}', {"memory": "1G"}),
        ('{"requests.cpu": "4"}', {"cpu": "4"}),
        ('{"CPU": "4"}', {"cpu": "4"}),
        ('{"cpu": 0.5, "pods": 1e3}', {"cpu": "500m", "pods": "1000"}),
        ('{"memory": 9007199254740993.0}', {"memory": "9007199254740993"}),
        ('{"nvidia.com/gpu": 9223372036854775807}', {"nvidia.com/gpu": "9223372036854775807"}),
    ],
)
def test_a_capacity_is_stored_exactly(api, given, stored):
    assert api.patch("queues/default/", f'{{"capacity": {given}}}').status_code == 200
    assert api.read("queues/default/")["capacity"] == stored


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ('{"cpu": "1e9999999999"}', "cpu: '1e9999999999' is out of range"),
        ('{"cpu": 1e9999999999}', "cpu: '1e9999999999' is out of range"),
        ('{"cpu": NaN}', "is not a quantity"),
        ('{"gpu": "1"}', "did you mean nvidia.com/gpu?"),
        ('{"memory": "8GB"}', "did you mean 8Gi or 8G?"),
        ('{"cpu": "1,5"}', "did you mean 1.5?"),
        ('{"cpu": "-1"}', "is negative"),
        ('{"memory": "512m"}', "did you mean 512Mi?"),
        ('{"cpu": "1", "CPU": "2"}', "cpu is given twice"),
        ('{"cpu": null}', "give a quantity"),
        ('["cpu"]', "Give resources and quantities"),
    ],
)
@pytest.mark.parametrize("path", ["queues/default/", "federation/"])
def test_a_bad_capacity_is_refused_with_what_was_meant(api, path, given, cause):
    assert cause in refusal(api.patch(path, f'{{"capacity": {given}}}'), "capacity")
    assert api.read(path)["capacity"] == {}


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("name", "two words", "1 to 63 letters"),
        ("name", "q" * 64, "1 to 63 letters"),
        ("name", 7, "1 to 63 letters"),
        ("name", "DEFAULT", "already a queue named default"),
        ("priority", "high", "whole number"),
        ("priority", 1.5, "whole number"),
        ("priority", True, "whole number"),
        ("priority", 2**31, "to 2147483647"),
        ("namespaces", ["Team"], "'Team' is not a namespace"),
        ("namespaces", [1], "list of strings"),
        ("held", "maybe", "true or false"),
        ("backfill_seconds", -1, "from 0"),
        ("order", "random", "fifo, priority, smallest"),
        ("weight", 0, "from 1"),
        ("start_timeout_seconds", "soon", "'soon' is not a duration"),
        ("start_timeout_seconds", 0, "'0' is not a duration above zero"),
        ("start_timeout_seconds", True, "'True' is not a duration"),
        ("max_runtime_seconds", -5, "'-5' is not a duration"),
        ("max_runtime_seconds", "400d", "up to a year"),
        ("max_runtime_seconds", "1.5s", "'1.5s' is not a whole number of seconds"),
        ("max_attempts", 0, "from 1 to 1000"),
        ("max_attempts", None, "from 1 to 1000"),
        ("capcity", {}, "Did you mean capacity?"),
        ("colour", "red", "The fields are name, priority"),
    ],
)
def test_a_bad_field_is_named_and_nothing_is_created(api, field, value, cause):
    assert cause in refusal(api.post("queues/", {"name": "research", field: value}), field)
    assert (Queue.objects.count(), Federation.load().revision) == (1, 0)


def test_every_bad_field_is_reported_at_once(api):
    assert set(api.post("queues/", {"priority": "x", "weight": 0}).json()) == {"name", "priority", "weight"}


def test_what_was_read_can_be_put_back_unchanged(api):
    api.post("queues/", {"name": "research", "capacity": {"cpu": "4"}, "held": True})
    before, events = api.read("queues/research/"), Event.objects.count()
    assert api.put("queues/research/", before).json() == before
    assert Event.objects.count() == events


def test_what_was_read_can_be_posted_under_another_name(api):
    assert api.post("queues/", api.read("queues/default/") | {"name": "copy"}).status_code == 201


@pytest.mark.parametrize("method", ["put", "patch"])
def test_an_edit_keeps_the_fields_that_it_leaves_out(api, method):
    rows.queue(capacity={"cpu": "4"})
    queue = getattr(api, method)("queues/research/", {"priority": 7}).json()
    assert (queue["priority"], queue["capacity"], queue["version"]) == (7, {"cpu": "4"}, 2)


def test_the_second_of_two_editors_is_told(api):
    opened = api.read("queues/default/")
    assert api.put("queues/default/", opened | {"priority": 1}).status_code == 200
    assert "Someone else changed default" in detail(api.put("queues/default/", opened | {"priority": 2}), 409)
    assert api.read("queues/default/")["priority"] == 1


def test_a_version_must_be_a_number(api):
    assert "whole number" in refusal(api.patch("queues/default/", {"version": "latest"}), "version")


def test_a_queue_cannot_be_renamed(api):
    assert "cannot be renamed" in refusal(api.patch("queues/default/", {"name": "other"}), "name")


def test_an_empty_queue_can_be_deleted(api):
    rows.queue()
    assert api.delete("queues/research/").status_code == 204
    assert detail(api.get("queues/research/"), 404) == "There is no queue named research."


def test_a_queue_with_work_goes_only_if_another_takes_it(api):
    rows.queue()
    job = rows.workload(queue="research", state="running")
    assert "move_to" in detail(api.delete("queues/research/"), 409)
    assert "'nowhere'" in refusal(api.delete("queues/research/?move_to=nowhere"), "move_to")
    assert "Did you mean move_to?" in refusal(api.delete("queues/research/?moveto=default"), "moveto")
    assert api.delete("queues/research/?move_to=default").status_code == 204
    assert Override.objects.get(uid=job.uid).queue == "default"


def test_the_default_queue_stays(api):
    assert "always exists" in detail(api.delete("queues/default/"), 409)


def test_running_work_is_moved_in_only_when_asked(api):
    web = rows.workload(state="running", routed_queue="research")
    api.post("queues/", {"name": "research", "namespaces": ["team"]})
    assert not Override.objects.exists()
    assert api.column("workloads/", "routed_queue", routed_queue="research") == ["research"]
    assert "move_running" not in api.patch("queues/research/", {"move_running": True}).json()
    assert Override.objects.get(uid=web.uid).queue == "research"


def test_a_deletion_can_be_previewed_and_can_hand_on_namespaces_and_the_hold(api):
    api.post("queues/", {"name": "old", "namespaces": ["lab"], "held": True})
    api.post("queues/", {"name": "new", "namespaces": ["ci"]})
    assert "Its hold is lifted." in api.post("what-if/", {"deletion": {"name": "old"}}).json()["effects"]
    assert "true or false" in refusal(api.delete("queues/old/?move_to=new&move_hold=maybe"), "move_hold")
    assert api.delete("queues/old/?move_to=new&move_namespaces=true&move_hold=true").status_code == 204
    assert api.read("queues/new/").items() >= {"namespaces": ["ci", "lab"], "held": True}.items()
