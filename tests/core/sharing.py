"""A random tree of queues in which work borrows and is preempted. It checks the promises from sums of its own."""

import random
from collections import Counter
from dataclasses import dataclass, field, replace

from queues.core.quota import pools
from queues.core.quota.preemptibility import Traits
from queues.core.quota.queues import Charge, Federation, Queue
from queues.core.scheduler.jobs import Job, Option
from queues.core.scheduler.preemption import Preemptor
from queues.core.scheduler.scheduler import Scheduler
from tests.core.simulation import stored

SHAPES = [{"cpu": 1}, {"cpu": 1}, {"cpu": 2}, {"gpu": 1}, {"cpu": 1, "gpu": 1}]
ARRIVALS_END, QUIET_FROM, END = 40, 90, 100


class Broken(AssertionError):
    """Its first argument names the promise."""


def require(holds, promise, *details):
    if not holds:
        raise Broken(promise, *details)


def times(amount, count):
    return Counter({name: each * count for name, each in amount.items() if count})


def in_first_pool(amount):
    return {"gpu@a" if name == "gpu" else name: each for name, each in amount.items()}


def random_tree(draw, room, parent=None, depth=0):
    """Siblings' guarantees add up to no more than `room`."""
    left = Counter(room)
    for number in range(draw.randint(2, 3)):
        named = draw.choice([("cpu", "gpu"), ("cpu", "gpu"), ("cpu",), ("gpu",), ()])
        share = +Counter({name: draw.randint(left[name] // 3, left[name]) for name in named})
        left -= share
        name, has_children = f"{parent or 'q'}{number}", depth < 2 and draw.random() < 0.3
        yield Queue(
            name,
            parent=parent,
            priority=draw.randint(0, 1),
            guarantee={} if has_children and draw.random() < 0.3 else dict(share),
            capacity={"cpu": share["cpu"] + draw.randint(1, 5)} if draw.random() < 0.3 else {},
            backfill_seconds=draw.choice([0, 5, 600]),
            order=draw.choice(["priority", "fifo"]),
            weight=draw.choice([1, 3]),
            preemptible=draw.choice(["jobs", "jobs", "all", "all", "all", "none"]),
            preempt_lower_priority=draw.random() < 0.3,
            min_runtime_seconds=draw.choice([0, 0, 4]),
            elastic=draw.random() < 0.4,
        )
        if has_children:
            yield from random_tree(draw, share, name, depth + 1)


@dataclass
class Work:
    key: str
    queue: str
    traits: Traits
    replica: dict
    count: int
    priority: int
    since: int
    running: int = 0
    started: int | None = None
    claim: dict | None = None
    claimed_at: int = 0
    # While it is being stopped: when its members answer, and the replicas that it keeps.
    stop: tuple[int, int] | None = None
    left_alone_until: int = 0
    # The pools that it may be steered into, until it has started in one.
    pools: list[str] = field(default_factory=list)

    def go_to(self, wants):
        self.replica = pools.in_pool(pools.plain(self.replica), next(iter(pools.by_pool(wants)), ""))

    def options(self):
        whole = pools.plain(self.amount(self.count))
        return tuple(Option(pool, *[pools.in_pool(whole, pool)] * 2) for pool in self.pools)

    def amount(self, count):
        return dict(times(self.replica, count))

    @property
    def staying(self):
        return self.stop[1] if self.stop else self.running


class Day:
    """With `pooled`, the GPUs are of two models, and the guarantees are in the first."""

    def __init__(self, seed, *, pooled=False):
        draw = self.draw = random.Random(seed)
        self.capacity = {"cpu": draw.randint(8, 20), "gpu": draw.randint(3, 8)}
        self.queues = {queue.name: queue for queue in random_tree(draw, self.capacity)}
        self.pool_lists = [["a"], ["b"], ["a", "b"], ["b", "a"]] if pooled else None
        if pooled:
            self.capacity = in_first_pool(self.capacity) | {"gpu@b": 3}
            self.queues = {
                n: replace(q, guarantee=in_first_pool(q.guarantee)) for n, q in self.queues.items()
            }
        self.leaves = sorted(self.queues.keys() - {queue.parent for queue in self.queues.values()})
        order = draw.choice(["round-robin", "fair-share", "strict-priority"])
        self.scheduler = Scheduler()
        self.scheduler.configure(self.queues.values(), Federation(self.capacity, False, order, self.capacity))
        self.preemptor = Preemptor(self.scheduler)
        self.works, self.now, self.last_refusal, self.victims = {}, 0, -1, 0

    def run(self):
        for self.now in range(1, END):
            if self.now < ARRIVALS_END:
                self._come_and_go()
            self._members_answer()
            if self.draw.random() < 0.1:
                self.scheduler = stored(self.scheduler).scheduler()
                self.preemptor = Preemptor(self.scheduler)
            self._schedule()
        self._check_guarantees()
        return self

    # What happens.

    def _come_and_go(self):
        draw = self.draw
        if self.now % 6 == 1:
            self.busy = draw.choice(self.leaves)
        for number in range(draw.randint(0, 3)):
            replica = {**draw.choice(SHAPES), "pods": 1}
            traits = Traits(
                is_job=draw.random() < 0.7,
                stoppable=draw.random() < 0.9,
                preemptible=draw.choice([None] * 6 + [True, False]),
                replica=replica if draw.random() < 0.8 else {},
                min_replicas=draw.choice([None, None, None, 1, 2]),
            )
            key, queue = (
                f"w{self.now}-{number}",
                draw.choice([self.busy, self.busy, draw.choice(self.leaves)]),
            )
            self.works[key] = Work(
                key, queue, traits, replica, draw.randint(1, 4), draw.randint(0, 2), self.now
            )
            if self.pool_lists:
                self.works[key].pools = draw.choice(self.pool_lists)
                self.works[key].go_to(self.works[key].options()[0].wants)
            self._tell(self.works[key])
        for work in [each for each in self.works.values() if each.running and draw.random() < 0.06]:
            del self.works[work.key]
            self.scheduler.remove(work.key)
            self.scheduler.charge(work.key, None)

    def _members_answer(self):
        for work in self.works.values():
            if work.stop and work.stop[0] <= self.now:
                if self.now < ARRIVALS_END and self.draw.random() < 0.15:
                    work.left_alone_until, self.last_refusal = self.now + 8, self.now
                else:
                    work.running = work.stop[1]
                work.stop = None
                self._tell(work)
            elif work.left_alone_until == self.now:
                self._tell(work)

    def _schedule(self):
        for _ in range(500):
            if release := self.scheduler.release(self.now):
                self._start(release.job)
            elif preemption := self.preemptor.propose(self.now):
                self._preempt(preemption)
            else:
                return
        require(False, "rest", "one moment never ended")

    def _start(self, job):
        work = self.works[job.key]
        work.go_to(job.wants)
        work.pools = []
        work.started = work.started if work.running else self.now
        work.running, work.claim = work.running + job.wants["pods"], None
        self._tell(work)
        for scope in self._path(work.queue):
            used = self._sum(scope, lambda each: each.amount(each.running))
            require(self._within(scope, used, job.wants), "capacity", scope, used)

    def _preempt(self, preemption):
        work = self.works[preemption.key]
        require(self.now < QUIET_FROM, "rest", preemption)
        if not preemption.claim:
            require(self.last_refusal >= work.claimed_at, "in vain", "its claim was lost", preemption)
        else:
            work.claim = None
            work.go_to(preemption.claim)
            self._check_victims(work, preemption)
        work.claim, work.claimed_at = preemption.claim or None, work.claimed_at or self.now
        self._tell(work)
        for key, _, sheds in preemption.victims:
            victim, self.victims = self.works[key], self.victims + 1
            victim.stop = self.now + self.draw.choice([1, 1, 4]), victim.running - (sheds or victim.running)
            self._tell(victim)

    def _tell(self, work):
        service, wants = not work.traits.is_job, work.amount(work.count - work.running)
        if wants and not work.stop:
            sizes = wants, work.amount(work.count)
            job = Job(work.key, work.queue, *sizes, work.priority, work.since, service, traits=work.traits)
            self.scheduler.put(replace(job, claim=work.claim, options=work.options()))
        else:
            self.scheduler.remove(work.key)
        started = work.started if self.now >= work.left_alone_until else None
        amount, leaving = work.amount(work.running), work.amount(work.running - work.staying)
        charge = Charge(
            work.queue, amount, service and not work.stop, work.traits, work.priority, started, leaving
        )
        self.scheduler.charge(work.key, charge)

    # What must hold.

    def _check_victims(self, work, preemption):
        frees = {victim.key: Counter(victim.frees) for victim in preemption.victims}
        require(self._fits(work, preemption.claim, frees), "in vain", "it does not fit", preemption)
        # A victim may also be needed to bring the job's own side of the tree within its guarantee.
        distance = {
            key: len(set(self._path(work.queue)) - set(self._path(self.works[key].queue))) for key in frees
        }
        for key, _, sheds in preemption.victims:
            victim = self.works[key]
            fewer = frees | {key: times(victim.replica, sheds - 1 if sheds else 0)}
            needed = distance[key] < max(distance.values()) or not self._fits(work, preemption.claim, fewer)
            # A job that only outranks its own queue's work leaves alone the room that is saved for other queues.
            saved = not min(distance.values()) and any(
                j.queue != work.queue for j in self.scheduler.jobs.values()
            )
            require(needed or saved, "in vain", key, preemption)
            require(self.now >= victim.started + self.queues[victim.queue].min_runtime_seconds, "min runtime")
            if victim.queue == work.queue:
                require(
                    self.queues[work.queue].preempt_lower_priority and victim.priority < work.priority,
                    "priority",
                )
                continue
            for scope in set(self._path(victim.queue)) - set(self._path(work.queue)):
                borrowed = self._expected(scope) - Counter(self.queues[scope].guarantee)
                require(
                    any(borrowed[name] for name in self.capacity if name in frees[key]),
                    "within guarantee",
                    key,
                )

    def _check_guarantees(self):
        guaranteed = {name for queue in self.queues.values() for name in queue.guarantee}
        for work in self.works.values():
            queue, wants = self.queues[work.queue], times(work.replica, work.count - work.running)
            total, limited = self._expected(work.queue) + wants, self.capacity.keys() & wants.keys()
            entitled = all(
                name in guaranteed and total[name] <= queue.guarantee.get(name, 0) for name in limited
            )
            require(not (wants and entitled), "entitled", work)

    def _fits(self, work, wants, frees):
        def use(scope):
            freed = self._sum(scope, lambda each: frees.get(each.key, {}))
            return self._expected(scope) + Counter(wants) - freed

        return all(self._within(scope, use(scope), wants) for scope in self._path(work.queue))

    def _within(self, scope, used, names):
        capacity = self.queues[scope].capacity if scope else self.capacity
        return all(used[name] <= limit for name, limit in capacity.items() if name in names)

    def _expected(self, scope):
        return self._sum(scope, lambda each: times(each.replica, each.staying) + Counter(each.claim))

    def _sum(self, scope, amount):
        total = Counter()
        for work in self.works.values():
            if (work.running or work.claim) and scope in self._path(work.queue):
                total.update(amount(work))
        return total

    def _path(self, name):
        """The federation is None."""
        return [name, *self._path(self.queues[name].parent)] if name else [None]
