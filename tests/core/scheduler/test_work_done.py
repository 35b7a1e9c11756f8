"""What one change costs in a large, full tree, counted in the queues that are looked at."""

from unittest.mock import patch

from queues.core.quota.preemptibility import Traits
from queues.core.quota.queues import Charge, Federation, Queue
from queues.core.scheduler.inputs import SchedulerInputs
from queues.core.scheduler.jobs import Job
from queues.core.scheduler.preemption import Preemptor
from queues.core.scheduler.queue_state import QueueState
from queues.core.scheduler.victims import VictimSearch

TEAMS = [f"team{number:03}" for number in range(200)]
TWO = {"cpu": 2}


def full_department(jobs):
    """Each team borrows 2 CPUs. The owner uses none of its guarantee."""
    queues = [
        Queue("department", capacity={"cpu": 2 * len(TEAMS)}),
        Queue("owner", parent="department", guarantee=TWO),
        *(Queue(team, parent="department", backfill_seconds=0) for team in TEAMS),
    ]
    charges = {
        f"runs-{team}": Charge(team, TWO, traits=Traits(is_job=True, stoppable=True), started=number)
        for number, team in enumerate(TEAMS)
    }
    scheduler = SchedulerInputs(queues, jobs, charges, Federation()).scheduler()
    assert scheduler.release(1000) is None
    return scheduler


def counting(owner, method):
    return patch.object(owner, method, autospec=True, side_effect=getattr(owner, method))


def test_room_that_comes_free_goes_to_the_next_team_without_a_look_at_the_others():
    stoppable = Traits(is_job=True, stoppable=True)
    scheduler = full_department([Job(f"waits-{team}", team, TWO, TWO, traits=stoppable) for team in TEAMS])

    with counting(QueueState, "survey") as surveys:
        scheduler.charge("runs-team100", None)
        released = [each.job.key for each in iter(lambda: scheduler.release(1000), None)]

    assert released == ["waits-team000"]
    assert {call.args[0].queue.name for call in surveys.call_args_list} == {"team100", "team000"}


def test_the_newest_borrower_is_found_without_a_look_at_the_others():
    scheduler = full_department([Job("entitled", "owner", TWO, TWO)])

    with counting(VictimSearch, "_first_useful") as looks:
        preemption = Preemptor(scheduler).propose(1000)

    assert [victim.key for victim in preemption.victims] == ["runs-team199"]
    assert looks.call_count == 1


def test_entitled_jobs_that_have_room_are_not_put_in_order_for_preemption():
    queues = [Queue(team, guarantee=TWO) for team in TEAMS]
    jobs = [Job(f"waits-{team}", team, TWO, TWO) for team in TEAMS]
    scheduler = SchedulerInputs(queues, jobs, {}, Federation(capacity={"cpu": 2 * len(TEAMS)})).scheduler()
    scheduler.refresh(1000)

    with counting(type(scheduler), "levels") as ranked:
        assert Preemptor(scheduler).propose(1000) is None

    assert (len(scheduler.preempting), ranked.call_count) == (len(TEAMS), 0)
