"""Which sleepers are marked, and which schedules and rules are listed as having a problem."""

from datetime import timedelta

import pytest
from django.utils import timezone

from queues.models import Workload
from queues.models.zero import IdleRule, Schedule
from queues.services.zero import at_zero, schedules, stranded
from tests import rows
from tests.services.support import ADMIN, LIMITED

pytestmark = pytest.mark.django_db


def ago(**span):
    return timezone.now() - timedelta(**span)


def mark(workload):
    code = at_zero.describe(ADMIN, [workload])[workload.key].stranded
    assert stranded.among(Workload.objects.all()).exists() == bool(code)
    return code


@pytest.mark.parametrize(
    ("state", "code"),
    [
        (lambda: {"last_action": "sleep", "last_at": ago(hours=1)}, ""),
        (lambda: {"last_action": "sleep", "problem": "about another workload"}, ""),
        (lambda: {"last_action": "wake", "last_at": ago(seconds=1)}, ""),
        (lambda: {"last_action": "wake", "last_at": ago(seconds=1), "problem": "refused"}, "failing"),
        (lambda: {"last_action": "wake", "last_at": ago(hours=1)}, "failing"),
        (lambda: {"due": ago(hours=1)}, "failing"),
        (lambda: {"paused": True}, "paused"),
    ],
    ids=["night", "failed-sleep", "waking", "refused", "passed-by", "not-run", "paused"],
)
def test_a_sleeper_is_marked_by_the_state_of_its_schedule(state, code):
    assert mark(rows.sleeper(why="schedule", schedule=rows.schedule(**state()))) == code


def test_a_sleeper_whose_schedule_is_deleted_is_marked_until_another_names_it():
    web = rows.sleeper(why="schedule", schedule=rows.schedule())
    Schedule.objects.all().delete()
    rows.schedule()
    assert mark(web) == "deleted"
    rows.schedule(scope="workload", target=web.key)
    assert mark(web) == ""


@pytest.mark.parametrize(
    ("state", "code"),
    [
        (lambda _: {}, ""),
        (lambda now: {"checked_at": now, "value": 0, "done": "sleep"}, ""),
        (lambda now: {"checked_at": now, "value": 0, "problem_at": ago(hours=1)}, ""),
        (lambda now: {"checked_at": now}, "failing"),
        (lambda now: {"checked_at": now, "value": 5, "problem_at": now}, "failing"),
        (lambda _: {"checked_at": ago(hours=1), "value": 0}, "failing"),
        (lambda _: {"look_at": ago(hours=1)}, "failing"),
        (lambda _: {"paused": True}, "paused"),
        (lambda _: {"workload": "team/another"}, "deleted"),
    ],
    ids=[
        "new",
        "idle",
        "mended",
        "no-reading",
        "cannot-wake",
        "unchecked",
        "never-checked",
        "paused",
        "none",
    ],
)
def test_a_sleeper_is_marked_by_the_state_of_its_idle_rule(state, code):
    web = rows.sleeper(why="idle")
    IdleRule.objects.create(**{"workload": web.key, **state(timezone.now())})
    assert mark(web) == code


@pytest.mark.parametrize("sleep", [{"why": "person"}, {"why": "idle", "asleep": False}])
def test_what_no_schedule_or_rule_holds_at_zero_is_not_marked(sleep):
    assert mark(rows.sleeper(**sleep)) == ""


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        (dict, ""),
        (lambda: {"target": "deleted"}, "There is no such queue now."),
        (lambda: {"scope": "namespace", "target": "unmanaged"}, "There is no such managed namespace now."),
        (lambda: {"scope": "workload", "target": "team/gone"}, "There is no such workload now."),
        (lambda: {"due": ago(hours=1)}, "Its last change has not been carried out."),
        (lambda: {"problem": "refused"}, "refused"),
    ],
    ids=["healthy", "queue", "namespace", "workload", "overdue", "failed"],
)
def test_a_schedule_shows_its_problem_and_is_listed_for_it(values, problem):
    rows.namespace("unmanaged", managed=False)
    schedule = rows.schedule(**values())
    shown = schedules.show(ADMIN, [schedule])[schedule.pk].problem
    assert shown.startswith(problem)
    assert schedules.troubled(ADMIN).exists() == bool(shown) == bool(problem)


def test_a_limited_user_learns_nothing_of_other_queues_from_a_shared_namespaces_schedule():
    rows.namespace("team")
    schedule = rows.schedule(scope="namespace", target="team", problem="team/secret: refused")
    for queue in ("research", "secret"):
        rows.sleeper(queue, queue=queue, why="schedule", schedule=schedule)

    shown = schedules.show(LIMITED, [schedule])[schedule.pk]

    assert (shown.asleep, shown.problem, schedules.troubled(LIMITED).count()) == (1, "", 0)
    assert [row.name for row in stranded.sleepers(LIMITED, schedule)] == ["research"]
