"""The rules of the queue tree, one case each. A replay plays the members, which stop at once."""

from collections import Counter
from dataclasses import replace

from queues.core.forecast.prospects import never
from queues.core.forecast.replay import Replay, Scene
from queues.core.quota.preemptibility import Traits
from queues.core.quota.queues import Charge, Federation, Queue
from queues.core.scheduler.inputs import SchedulerInputs
from queues.core.scheduler.jobs import Job

NOW = 1000


def sized(count, each, service, traits):
    replica = {**(each or {"cpu": 1}), "pods": 1}
    return {name: amount * count for name, amount in replica.items()}, Traits(
        not service, True, replica=replica
    )._replace(**traits)


def runs(key, count, *, at=0, priority=0, each=None, service=False, **traits):
    """Its queue is its key without the digits."""
    amount, traits = sized(count, each, service, traits)
    return key, Charge(key.rstrip("0123456789"), amount, service, traits, priority, at)


def asks(key, count, *, since=0, priority=0, each=None, service=False, **traits):
    wants, traits = sized(count, each, service, traits)
    return Job(key, key.rstrip("0123456789"), wants, wants, priority, since, service, traits=traits)


def team(name, cpu=0, parent=None, **fields):
    return Queue(name, **{"parent": parent, "guarantee": {"cpu": cpu} if cpu else {}, **fields})


class Outcome:
    def __init__(self, queues, running=(), waiting=(), capacity=8, order="round-robin"):
        capacity = capacity if isinstance(capacity, dict) else {"cpu": capacity}
        inputs = SchedulerInputs(queues, waiting, dict(running), Federation(capacity, False, order, capacity))
        self.replay = Replay(Scene(inputs), NOW)
        self.replay.settle(never)
        self.scheduler = self.replay.scheduler
        self.scheduler.explain(NOW)
        self.released = [step.job.key for step in self.replay.steps]
        self.victims = {each.key: each.sheds or "whole" for each in self.replay.evictions}
        self.reasons = {key: self.scheduler.pending_reason(key).reason for key in self.scheduler.jobs}
        self.pods = {key: charge.amount["pods"] for key, charge in self.scheduler.charges.items()}


HALVES = [team("a", 4), team("b", 4)]


def test_only_the_last_small_job_stops():
    running = [runs("a1", 2, at=1), runs("a2", 8, at=2), runs("a3", 2, at=3)]

    found = Outcome([team("a", 8), team("b", 8)], running, [asks("b1", 5)], 16)

    assert (found.victims, found.released) == ({"a3": "whole"}, ["b1"])


def test_a_victim_may_fall_below_its_guarantee_and_then_takes_nothing_back():
    found = Outcome(HALVES, [runs("a1", 6)], [asks("b1", 4)])

    assert (found.victims, found.released, found.reasons) == (
        {"a1": "whole"},
        ["b1"],
        {"a1": "FederationFull"},
    )


def test_a_victim_that_proves_unneeded_is_spared():
    found = Outcome(HALVES, [runs("a1", 7, at=1), runs("a2", 1, at=2)], [asks("b1", 4)])

    assert found.victims == {"a1": "whole"}


def test_elastic_replicas_go_first_and_then_the_lowest_priority_and_then_the_newest():
    running = [
        runs("a1", 2, at=1, priority=9, min_replicas=1),
        runs("a2", 2, at=2),
        runs("a3", 2, at=3),
        runs("a4", 2, at=4, priority=1),
    ]

    assert Outcome(HALVES, running, [asks("b1", 3)]).victims == {"a1": 1, "a3": "whole"}


def test_nothing_is_stopped_unless_the_job_then_fits():
    found = Outcome(HALVES, [runs("a1", 6, stoppable=False), runs("a2", 2)], [asks("b1", 4)])

    assert (found.victims, found.released) == ({}, [])


def test_a_borrower_preempts_nobody():
    assert Outcome(HALVES, [runs("a1", 4), runs("a2", 4)], [asks("b1", 5)]).victims == {}


def test_without_guarantees_nothing_is_stopped_whatever_the_priorities():
    found = Outcome(
        [team("a"), team("b", priority=9)], [runs("a1", 8)], [asks("b1", 1), asks("a2", 1, priority=9)]
    )

    assert found.victims == {}


def test_queues_guaranteed_one_resource_each_do_not_preempt_work_that_wants_both():
    both = {"cpu": 1, "gpu": 1}
    queues = [team("a", 4), team("b", guarantee={"gpu": 4})]

    found = Outcome(queues, [runs("a1", 4, each=both)], [asks("b1", 4, each=both)], {"cpu": 4, "gpu": 4})

    assert found.victims == {}


def test_what_nobody_is_guaranteed_is_taken_back_only_from_work_that_borrows():
    queues = [team("a", 2), team("b", 2), team("c", 4)]
    running = [runs("a1", 2, at=2, each={"cpu": 1, "memory": 2}), runs("b1", 4, each={"cpu": 1, "memory": 1})]

    found = Outcome(queues, running, [asks("c1", 2, each={"cpu": 1, "memory": 1})], {"cpu": 8, "memory": 8})

    assert found.victims == {"b1": "whole"}


def test_work_that_cannot_be_preempted_borrows_only_what_is_promised_to_nobody():
    waiting = [asks("a1", 4, service=True)]

    assert Outcome([team("a", 2), team("b", 6)], [], waiting).reasons == {"a1": "CannotBorrow"}
    assert Outcome([team("a", 2), team("b", 4)], [], waiting).released == ["a1"]
    assert Outcome([team("a", 2, preemptible="all"), team("b", 6)], [], waiting).released == ["a1"]


def test_an_annotation_overrides_the_queue_either_way():
    queues = [team("a", preemptible="none"), team("b", 8)]

    assert Outcome(queues, [], [asks("a1", 1), asks("a2", 1, preemptible=True)]).released == ["a2"]
    assert Outcome(HALVES, [], [asks("a1", 5, preemptible=False)]).reasons == {"a1": "CannotBorrow"}


def test_a_guarantee_with_no_capacity_above_it_does_nothing():
    found = Outcome(HALVES, [runs("a1", 8)], [asks("a2", 50, service=True), asks("b1", 4)], {})

    assert (found.victims, found.released) == ({}, ["a2", "b1"])


def test_entitled_work_goes_before_borrowers_and_has_its_room_saved_at_once():
    queues = [team("a", priority=9, min_runtime_seconds=9999), team("b", 4)]
    waiting = [asks("a2", 1), asks("b1", 4, since=5)]

    assert Outcome(queues, [], waiting).released == ["b1", "a2"]
    assert Outcome(queues, [runs("a1", 6)], waiting).reasons == {"a2": "RoomSaved", "b1": "FederationFull"}


def test_work_is_not_preempted_in_its_first_seconds():
    found = Outcome(
        [team("a", min_runtime_seconds=300), team("b", 4)], [runs("a1", 8, at=900)], [asks("b1", 4)]
    )
    assert found.victims == {}

    found.replay.finish(never)

    assert [(each.key, each.at) for each in found.replay.evictions] == [("a1", 1200)]


def test_a_job_stops_its_own_queues_lower_priorities_only_if_asked_and_others_borrowers_first():
    running, waiting = [runs("a1", 2), runs("a2", 2, priority=5), runs("b1", 4)], [asks("a3", 2, priority=5)]
    outranking = team("a", 4, preempt_lower_priority=True)

    assert Outcome(HALVES, running, waiting).victims == {}
    assert Outcome([outranking, team("b", 4)], running, waiting).victims == {"a1": "whole"}
    assert Outcome([replace(outranking, guarantee={"cpu": 6}), team("b")], running, waiting).victims == {
        "b1": "whole"
    }


DEPARTMENTS = [
    team("x", 4),
    team("a", 2, "x"),
    team("b", 2, "x"),
    team("y", 4),
    team("c", 0, "y"),
    team("d", 0, "y"),
]


def test_a_team_takes_from_another_department_within_its_own_departments_guarantee():
    assert Outcome(DEPARTMENTS, [runs("c1", 4), runs("c2", 4, at=1)], [asks("a1", 4)]).victims == {
        "c2": "whole"
    }


def test_a_department_within_its_guarantee_gives_no_victim_so_a_sibling_does():
    found = Outcome(DEPARTMENTS, [runs("b1", 2), runs("b2", 2, at=1), runs("c1", 4, at=2)], [asks("a1", 2)])

    assert found.victims == {"b2": "whole"}


def test_a_parents_capacity_and_hold_cover_all_below_it():
    teams, waiting = [team("a", parent="x"), team("b", parent="x")], [asks("a1", 2), asks("b1", 2)]

    assert Outcome([team("x", capacity={"cpu": 3}), *teams], [], waiting).reasons == {"b1": "QueueFull"}
    assert set(Outcome([team("x", held=True), *teams], [], waiting).reasons.values()) == {"QueueHeld"}


def test_each_level_takes_turns():
    queues = [team("x"), team("a", parent="x"), team("b", parent="x"), team("z")]
    waiting = [asks(f"{queue}{number}", 1) for queue in "abz" for number in (1, 2, 3)]

    assert Outcome(queues, [], waiting).released == ["a1", "z1", "b1", "z2", "a2", "z3", "b2", "a3"]


def test_fair_share_divides_idle_room_by_weight_at_each_level():
    queues = [team("x", weight=3), team("a", 0, "x", weight=2), team("b", 0, "x"), team("z", 10)]
    waiting = [asks(f"{queue}{number}", 1) for queue in "abz" for number in range(30)]

    found = Outcome(queues, [], waiting, 34, "fair-share")

    assert Counter(key[0] for key in found.released) == {"a": 12, "b": 6, "z": 16}


def test_guarantees_shrink_alike_with_the_federation():
    found = Outcome(
        [team("a", 6), team("b", 2)],
        [runs(f"a{n}", 1, at=n) for n in range(4)],
        [asks(f"b{n}", 1) for n in (1, 2)],
        4,
    )

    assert (found.released, found.scheduler.quota.oversold) == (["b1"], {"cpu": 8})


def test_an_elastic_job_starts_with_what_fits_but_not_with_less_than_its_minimum():
    waiting = [asks("a1", 12, min_replicas=2)]

    assert Outcome([team("a")], [], waiting).pods == {"a1": 8}
    assert Outcome([team("a")], [runs("a2", 7)], waiting).released == []


def test_an_elastic_service_is_shrunk_to_one_and_never_stopped():
    queues, web = [team("a", elastic=True, preemptible="all"), team("b", 8)], runs("a1", 8, service=True)

    assert Outcome(queues, [web], [asks("b1", 7)]).pods == {"a1": 1, "b1": 7}
    assert Outcome(queues, [web], [asks("b1", 8)]).victims == {}


def test_an_elastic_job_takes_back_all_of_its_guarantee_at_once():
    found = Outcome(HALVES, [runs(f"a{n}", 1, at=n) for n in range(8)], [asks("b1", 12, min_replicas=1)])

    assert (found.released, found.pods["b1"], len(found.victims)) == (["b1"], 4, 4)


def test_growth_that_passed_takes_back_only_what_its_queue_is_guaranteed():
    key, web = runs("b1", 6, service=True)
    running = [*(runs(f"a{n}", 1, at=n) for n in range(6)), (key, web._replace(grew_at=9))]

    assert Outcome(HALVES, running).victims == {"a5": "whole", "a4": "whole"}


def test_a_queue_lends_the_part_of_its_guarantee_that_others_use():
    quota = Outcome([team("a", 4), team("b", 4), team("c", 2)], [runs("a1", 9)], capacity=12).scheduler.quota

    assert quota.scope("a").borrowed() == {"cpu": 5}
    assert quota.lent() == {"a": {}, "b": {"cpu": 2}, "c": {"cpu": 1}}
