"""Seeded random trees, with slow and refusing victims and with restarts. `Day` checks the promises as it runs."""

import random
from dataclasses import replace

import pytest

from queues.core.quota import pools
from queues.core.quota.preemptibility import Traits
from queues.core.quota.queues import Charge, Federation
from queues.core.quota.tree import QuotaScope
from queues.core.scheduler.backfill import BackfillReservations
from queues.core.scheduler.inputs import SchedulerInputs
from queues.core.scheduler.jobs import Job, Option
from queues.core.scheduler.preemption import Preemptor
from queues.core.scheduler.victims import VictimSearch
from tests.core.plans import plan
from tests.core.sharing import SHAPES, Broken, Day, random_tree
from tests.core.simulation import stored


@pytest.mark.parametrize("seeds", [range(start, start + 20) for start in (0, 20, 40)], ids=str)
def test_the_promises_hold_in_random_trees(seeds):
    assert sum(Day(seed).run().victims for seed in seeds) > 20


@pytest.mark.parametrize("seeds", [range(start, start + 20) for start in (0, 20)], ids=str)
def test_the_promises_hold_with_guarantees_in_pools(seeds):
    assert sum(Day(seed, pooled=True).run().victims for seed in seeds) > 20


def room_in_what_it_names(scope, use):
    return {name: scope.assured()[name] - use.get(name, 0) for name in scope.guarantee}


@pytest.mark.parametrize(
    ("promise", "owner", "rule", "without"),
    [
        ("capacity", BackfillReservations, "obstacle", lambda *_: None),
        ("entitled", QuotaScope, "most_fixed", lambda *_: {}),
        ("entitled", Preemptor, "_for_job", lambda *_: None),
        ("within guarantee", QuotaScope, "above", lambda scope, use: set(scope.contested)),
        ("in vain", VictimSearch, "_spare_the_unneeded", lambda *_: None),
        ("in vain", QuotaScope, "add_claim", lambda *_: None),
        ("rest", QuotaScope, "_assured_room", room_in_what_it_names),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_each_check_fails_without_the_rule_that_it_guards(monkeypatch, promise, owner, rule, without):
    monkeypatch.setattr(owner, rule, without)

    def breaks(seed):
        try:
            Day(seed).run()
        except Broken as broken:
            return broken.args[0] == promise

    assert any(map(breaks, range(100)))


def change_at_random(scheduler, draw, now):
    queues = {name: state.queue for name, state in scheduler.queues.items()}
    leaf = draw.choice(sorted(queues.keys() - {queue.parent for queue in queues.values()}))
    replica, count, key = {**draw.choice(SHAPES), "pods": 1}, draw.randint(1, 4), f"j{draw.randrange(25)}"
    wants = {name: amount * count for name, amount in replica.items()}
    traits = Traits(draw.random() < 0.7, draw.random() < 0.8, None, replica, draw.choice([None, None, 1]))
    match draw.choices(["put", "claim", "end", "charge", "edit", "tree"], [8, 1, 5, 1, 1, 0.3])[0]:
        case "put" if key not in scheduler.charges:
            chosen = draw.choice(["", "", "ab", "ba"])
            options = tuple(Option(pool, *[pools.in_pool(wants, pool)] * 2) for pool in chosen)
            wants = options[0].wants if options else wants
            scheduler.put(
                Job(key, leaf, wants, wants, 0, now, not traits.is_job, traits=traits, options=options)
            )
        case "claim" if key in scheduler.jobs:
            scheduler.put(replace(scheduler.jobs[key], claim=draw.choice([None, scheduler.jobs[key].wants])))
        case "end" if scheduler.charges:
            scheduler.remove(key := draw.choice(sorted(scheduler.charges)))
            scheduler.charge(key, None)
        case "charge":
            leaving = draw.choice([{}, replica])
            scheduler.charge(
                f"adopted-{key}", Charge(leaf, wants, not traits.is_job, traits, leaving=leaving)
            )
        case "edit":
            name = draw.choice(sorted(queues))
            change = draw.choice(
                [
                    {"held": not queues[name].held},
                    {"guarantee": {"cpu": draw.randint(1, 6)}},
                    {"capacity": {"cpu": draw.randint(2, 9)}},
                    {"capacity": {"cpu@a": draw.randint(1, 4)}, "guarantee": {"cpu@b": 2}},
                    {"elastic": not queues[name].elastic},
                    {"preemptible": draw.choice(["none", "all"])},
                ]
            )
            scheduler.configure(
                (queues | {name: replace(queues[name], **change)}).values(), scheduler.federation
            )
        case "tree":
            parent = draw.choice([queue.parent for queue in queues.values()])
            capacity = {"cpu": draw.randint(4, 14), "gpu": 4, "cpu@b": 4}
            moved = queues | {leaf: replace(queues[leaf], parent=parent)}
            scheduler.configure(moved.values(), replace(scheduler.federation, capacity=capacity))


@pytest.mark.parametrize("seeds", [range(start, start + 10) for start in (0, 10)], ids=str)
def test_a_kept_scheduler_agrees_with_a_fresh_one_as_the_tree_changes(seeds):
    for seed in seeds:
        draw, now, told, size = random.Random(seed), 0, {}, {"cpu": 12, "gpu": 4}
        federation = Federation(size, order=draw.choice(["round-robin", "fair-share"]), size=size)
        scheduler = SchedulerInputs(list(random_tree(draw, size)), federation=federation).scheduler()
        for step in range(80):
            now += draw.choice([0, 1, 15, 30_000])
            for _ in range(draw.randint(0, 3)):
                change_at_random(scheduler, draw, now)
            fresh = plan(stored(scheduler), now)
            releases = list(iter(lambda: scheduler.release(now), None))  # noqa: B023
            told.update((key, scheduler.pending_reason(key)) for key in scheduler.explain(now))
            told = {key: reason for key, reason in told.items() if key in scheduler.jobs}

            assert [(r.job.key, r.job.wants, r.round) for r in releases] == [
                (r.job.key, r.job.wants, r.round) for r in fresh.releases
            ], (seed, step)
            assert told == fresh.pending_reasons, (seed, step)
