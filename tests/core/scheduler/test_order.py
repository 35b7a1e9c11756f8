from dataclasses import replace

import pytest

from queues.core.admission.reasons import PendingReason, Reason
from queues.core.quota import resources
from queues.core.quota.queues import Charge, Federation, Queue
from queues.core.scheduler.inputs import SchedulerInputs
from queues.core.scheduler.jobs import Job, Round, Turn
from tests.core.plans import plan
from tests.core.simulation import Simulation, job, six_jobs, three_queues

DOCUMENTED = ["a1", "b1", "c1", "a2", "c2", "a3"]
GPU = "nvidia.com/gpu"


def released(*given, now=0, **named):
    return [release.job.key for release in plan(SchedulerInputs(*given, **named), now).releases]


def reasons(*given, now=0, **named):
    return {
        key: pending_reason.reason
        for key, pending_reason in plan(SchedulerInputs(*given, **named), now).pending_reasons.items()
    }


def test_queues_take_turns_by_priority():
    releases = plan(SchedulerInputs(three_queues(), six_jobs()), 0).releases
    assert [release.job.key for release in releases] == DOCUMENTED
    assert [release.round for release in releases] == [0, 0, 0, 1, 1, 2]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("runs", [10, 400, 5000])
@pytest.mark.parametrize("backfill_seconds", [0, 600])
def test_the_order_is_the_same_one_slot_at_a_time(restarts, runs, backfill_seconds):
    day = Simulation(three_queues(backfill_seconds=backfill_seconds), {"cpu": 1}, restarts=restarts)
    for each in six_jobs():
        day.submit(each, runs=runs)
    day.run(86400)
    assert [day.started(key) for key in DOCUMENTED] == [slot * runs for slot in range(6)]


def test_a_stored_round_is_carried_on():
    assert released(three_queues(), six_jobs(), round=Round(7, frozenset({"Q1"})))[:3] == ["b1", "c1", "a1"]


def test_queues_of_equal_priority_go_by_name():
    assert released([Queue("z"), Queue("m")], [job("1", "z"), job("2", "m")]) == ["2", "1"]


def test_jobs_go_by_priority_then_wait_then_name():
    jobs = [job("a1", since=9), job("a3", since=5), job("a2", since=5), job("a4", since=20, priority=1)]
    assert released(three_queues(), jobs, now=30) == ["a4", "a2", "a3", "a1"]


def test_a_queue_with_no_room_does_not_hold_up_the_round():
    queues = [Queue("Q1", 100, {"cpu": 0}), *three_queues()[1:]]
    assert released(queues, six_jobs()) == ["b1", "c1", "c2"]


def test_a_huge_capacity_releases_a_small_job():
    assert released([Queue("Q1", capacity=resources.read({"cpu": "1E"}))], [job("a1", cpu=3000)]) == ["a1"]


def test_a_demand_past_64_bits_never_fits():
    jobs = [job("a1", **{GPU: 2 * 9223372036854775807})]
    assert reasons([Queue("Q1", capacity={GPU: 4})], jobs) == {"a1": Reason.NEVER_FITS}


def test_a_gibibyte_does_not_fit_in_a_gigabyte():
    jobs = [job("a1", **resources.read({"memory": "1Gi"}))]
    assert released([Queue("Q1", capacity=resources.read({"memory": "1G"}))], jobs) == []
    assert released([Queue("Q1", capacity=resources.read({"memory": "1073741824"}))], jobs) == ["a1"]


def test_a_full_queue_releases_exactly_one_when_one_ends():
    queues, jobs = [Queue("Q1", capacity={"cpu": 3})], [job(f"a{n}") for n in range(4)]
    charges = {f"old{n}": Charge("Q1", {"cpu": 1}) for n in range(3)}
    assert reasons(queues, jobs, charges) == {each.key: Reason.QUEUE_FULL for each in jobs}
    del charges["old1"]
    assert released(queues, jobs, charges) == ["a0"]


def test_a_queue_over_its_gpus_still_releases_work_that_wants_none():
    queues = [Queue("Q1", capacity={"cpu": 8, GPU: 1}, backfill_seconds=0)]
    jobs = [job("a1", **{GPU: 1}), job("a2", cpu=1)]
    assert released(queues, jobs, {"old": Charge("Q1", {GPU: 3})}) == ["a2"]


def test_a_scale_up_whose_whole_demand_passes_the_capacity_blocks_nothing():
    queues = [Queue("Q1", capacity={"cpu": 8}, backfill_seconds=0)]
    jobs = [Job("web", "Q1", {"cpu": 4}, {"cpu": 10}, priority=9), job("a1", cpu=2)]
    assert reasons(queues, jobs, {"web": Charge("Q1", {"cpu": 6}, service=True)}) == {
        "web": Reason.NEVER_FITS
    }


def test_a_released_scale_up_is_charged_what_it_had_and_what_it_wanted():
    jobs = [Job("web", "Q1", {"cpu": 2}, {"cpu": 6}, priority=9, service=True), job("a1", cpu=3)]
    charges = {"web": Charge("Q1", {"cpu": 4}, service=True)}
    assert reasons([Queue("Q1", capacity={"cpu": 8})], jobs, charges) == {"a1": Reason.BLOCKED_BY_SERVICES}


def test_a_job_larger_than_the_federation_never_fits():
    found = reasons(three_queues(), [job("a1", cpu=9)], federation=Federation({"cpu": 8}))
    assert found == {"a1": Reason.NEVER_FITS}


def test_the_federation_bounds_all_queues_together():
    found = reasons(three_queues(), six_jobs(), federation=Federation({"cpu": 4}))
    assert found == {"c2": Reason.FEDERATION_FULL, "a3": Reason.FEDERATION_FULL}


def test_a_held_queue_releases_nothing_and_saves_no_room():
    queues = [Queue("Q1", 100, held=True, backfill_seconds=0), Queue("Q3")]
    jobs = [replace(job("a1"), turn=Turn(0, 0)), job("c1")]
    assert reasons(queues, jobs, federation=Federation({"cpu": 1})) == {"a1": Reason.QUEUE_HELD}


def test_a_held_federation_releases_nothing():
    found = reasons(three_queues(), six_jobs(), federation=Federation(held=True))
    assert found == dict.fromkeys(DOCUMENTED, Reason.FEDERATION_HELD)


def test_a_thousand_jobs_that_never_fit_do_not_delay_one_that_does():
    jobs = [*(job(f"a{n}", cpu=5 + n) for n in range(1000)), job("last", "Q1", since=1)]
    assert released([Queue("Q1", capacity={"cpu": 4}, backfill_seconds=0)], jobs) == ["last"]


def test_small_jobs_pass_until_backfill_seconds_and_are_then_told_whom_the_room_is_for():
    jobs = [replace(job("a1", cpu=4), turn=Turn(100, 0)), job("a2", since=1)]
    inputs = SchedulerInputs([Queue("Q1", capacity={"cpu": 4})], jobs, {"old": Charge("Q1", {"cpu": 1})})
    assert [release.job.key for release in plan(inputs, 699).releases] == ["a2"]
    assert plan(inputs, 700).pending_reasons == {
        "a1": PendingReason(Reason.QUEUE_FULL),
        "a2": PendingReason(Reason.ROOM_SAVED, "a1"),
    }


def test_a_turn_is_in_the_next_round_if_the_queue_is_served_and_only_first_jobs_get_one():
    inputs = SchedulerInputs(
        three_queues(),
        six_jobs(),
        {"old": Charge("Q1", {"cpu": 1})},
        Federation({"cpu": 1}),
        Round(4, frozenset({"Q1"})),
    )
    assert plan(inputs, 50).turns == {"a1": Turn(50, 5), "b1": Turn(50, 4), "c1": Turn(50, 4)}
