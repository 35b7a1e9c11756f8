"""The orders that jobs and queues can be served in. Other packages add more through entry points."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from types import MappingProxyType
from typing import Any, cast

from queues.core.quota import pools, resources
from queues.core.quota.queues import Federation, Queue
from queues.core.quota.resources import Resources
from queues.core.scheduler.jobs import Job
from queues.core.timeouts import Hung, call_within
from queues.core.usage import fading

log = logging.getLogger(__name__)

JOB_ORDERS = "karmada_queues.job_orders"
QUEUE_ORDERS = "karmada_queues.queue_orders"
USAGE_SHARE = "usage-share"
DEFAULTS = {JOB_ORDERS: "priority", QUEUE_ORDERS: "round-robin"}
# How long a plugin may take over one rank, and over its import.
RANK_SECONDS = 2.0
IMPORT_SECONDS = 10.0

# Numbers only, so that any two ranks can be compared. Lowest goes first.
Rank = tuple[float, ...]
JobOrder = Callable[[Job], Rank]


@dataclass(frozen=True, slots=True)
class QueueOrder:
    """`rank` gets a queue, what it uses and the federation. Ties go by priority, then name."""

    rank: Callable[[Queue, Resources, Federation], Rank]
    # Serve each queue at most once a round.
    in_rounds: bool = False
    # For so many seconds at the front of its queue, a job gives up its saved room to better-ranked queues.
    patience: float = 0
    # Hand `rank` the amounts in pools too, such as `cpu@h100`, which repeat parts of the plain ones.
    sees_pools: bool = False


def by_priority(job: Job) -> Rank:
    return (-job.priority,)


def fifo(job: Job) -> Rank:
    """Ties go to the longer wait, so a rank with nothing in it is first in, first out."""
    return ()


def smallest(job: Job) -> Rank:
    devices = sum(amount for name, amount in job.wants.items() if "/" in name)
    return (devices, *(job.wants.get(name, 0) for name in ("cpu", "memory", "pods")), -job.priority)


def _queue_priority(queue: Queue, used: Resources, federation: Federation) -> Rank:
    return (-queue.priority,)


def _dominant_share(queue: Queue, used: Resources, federation: Federation) -> Rank:
    # Shares are of the whole federation, so that filling a small pool does not count as a large share.
    whole = pools.plain(federation.size)
    share = max((used.get(name, 0) / size for name, size in whole.items() if size), default=0)
    # With no size known to measure against, pods are all there is to compare.
    rank = ((share if whole else used.get("pods", 0)) / queue.weight,)
    if not federation.guaranteed:
        return rank
    # Weights divide only the room that is borrowed.
    borrowed = resources.excess(used, queue.guarantee)
    share = max(borrowed.get(name, 0) / (federation.size.get(name) or 1) for name in federation.guaranteed)
    return (share / queue.weight, *rank)


def _recent_share(queue: Queue, used: Resources, federation: Federation) -> Rank:
    """Recent use as it will be at its next update, so that queues with like pasts share by what they use now."""
    half_life, recent = federation.half_life, federation.recent.get(queue.name, {})
    coming = fading.after(recent, used, fading.step(half_life), half_life)
    return _dominant_share(queue, cast(Resources, coming), federation)


round_robin = QueueOrder(_queue_priority, in_rounds=True, sees_pools=True)
strict_priority = QueueOrder(_queue_priority, patience=math.inf, sees_pools=True)
# With no patience, saved room would even out the weights whenever waits are longer than `backfill_seconds`.
fair_share = QueueOrder(_dominant_share, patience=86400, sees_pools=True)
usage_share = QueueOrder(_recent_share, patience=fair_share.patience, sees_pools=True)


@cache
def installed(group: str) -> dict[str, EntryPoint]:
    """The orders of one group by name, ours included."""
    return {point.name: point for point in sorted(entry_points(group=group), key=lambda point: point.name)}


# What was wrong with each plugin that has hung in this process, so that only one caller ever waits for it.
_hung: dict[EntryPoint, str] = {}


def _import(point: EntryPoint) -> Any:
    """Our own orders are called directly, and a plugin's with a time limit."""
    if point.module == __name__:
        return point.load()
    order = _call(point, IMPORT_SECONDS, point.load)
    if isinstance(order, QueueOrder):
        return replace(order, rank=partial(_call, point, RANK_SECONDS, order.rank))
    return partial(_call, point, RANK_SECONDS, order)


def _call(point: EntryPoint, seconds: float, function: Callable[..., Any], *arguments: object) -> Any:
    if point in _hung:
        raise Hung(_hung[point])
    try:
        return call_within(seconds, partial(function, *arguments))
    except Hung as error:
        _hung[point] = str(error)
        raise


class Orders:
    """Loads orders by name. One that fails is noted in `faults`, and the default serves from then on."""

    def __init__(self) -> None:
        self.faults: dict[str, str] = {}
        self.failures = 0
        self._loaded: dict[tuple[str, str], Any] = {}

    def queue_order(self, name: str) -> QueueOrder:
        order = self._load(QUEUE_ORDERS, name)
        if not isinstance(order, QueueOrder):
            self._fail(QUEUE_ORDERS, name, TypeError("its entry point is not a QueueOrder"))
            return round_robin
        return order

    def rank_job(self, name: str, job: Job) -> Rank:
        try:
            return _numbers(self._load(JOB_ORDERS, name)(_plain_job(job)))
        except Exception as error:
            self._fail(JOB_ORDERS, name, error)
            return by_priority(job)

    def rank_queue(self, queue: Queue, used: Resources, federation: Federation) -> Rank:
        try:
            order = self.queue_order(federation.order)
            if not order.sees_pools:
                queue, used, federation = (
                    _plain_queue(queue),
                    pools.plain(used),
                    _plain_federation(federation),
                )
            return _numbers(order.rank(queue, MappingProxyType(used), federation))
        except Exception as error:
            self._fail(QUEUE_ORDERS, federation.order, error)
            return round_robin.rank(queue, used, federation)

    def _load(self, group: str, name: str) -> Any:
        if (group, name) not in self._loaded:
            try:
                if name not in installed(group):
                    raise LookupError("it is not installed where the worker runs")
                self._loaded[group, name] = _import(installed(group)[name])
            except Exception as error:
                self._fail(group, name, error)
        return self._loaded[group, name]

    def _fail(self, group: str, name: str, error: Exception) -> None:
        log.error("The order %r failed, so %r serves in its place", name, DEFAULTS[group], exc_info=error)
        self.failures += 1
        self.faults[name] = f"{type(error).__name__}: {error}"[:500]
        self._loaded[group, name] = by_priority if group == JOB_ORDERS else round_robin


def _plain_job(job: Job) -> Job:
    if not (pools.pooled(job.wants) or pools.pooled(job.demand)):
        return job
    return replace(job, wants=pools.plain(job.wants), demand=pools.plain(job.demand))


def _plain_queue(queue: Queue) -> Queue:
    return replace(queue, capacity=pools.plain(queue.capacity), guarantee=pools.plain(queue.guarantee))


def _plain_federation(federation: Federation) -> Federation:
    return replace(
        federation,
        capacity=pools.plain(federation.capacity),
        size=pools.plain(federation.size),
        guaranteed=frozenset(name for name in federation.guaranteed if not pools.pool_of(name)),
    )


def _numbers(rank: Rank) -> Rank:
    if not isinstance(rank, tuple):
        raise TypeError(f"a rank must be a tuple of numbers, not {rank!r}")
    for number in rank:
        # NaN is the one number that differs from itself, and it would corrupt a sorted list.
        if not isinstance(number, (int, float)) or number != number:
            raise TypeError(f"a rank must be a tuple of numbers, and {number!r} is not one")
    return rank
