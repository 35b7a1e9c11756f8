"""Reasons and flags in words, with today's figures."""

from collections.abc import Callable, Collection, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from queues.core import names
from queues.core.admission.reasons import Flag, Reason
from queues.core.objects.kinds import remedy_for_unmetered
from queues.core.quota import pools, resources
from queues.core.quota.quantities import resource_of, to_words
from queues.core.quota.resources import NOTHING, Resources
from queues.core.quota.tree import QuotaScope

MOST_POOLS_NAMED = 3
_OUT_OF_LINE = (Reason.NEVER_FITS, Reason.BLOCKED_BY_SERVICES)
_BARRIERS = {
    pools.Barrier.POLICY: "your policy does not reach it",
    pools.Barrier.STAYS: "work stays in the pool where it began",
}


class Facts(NamedTuple):
    queue: QuotaScope
    federation: QuotaScope
    namespace: str = ""
    wants: Resources = NOTHING
    demand: Resources = NOTHING
    detail: str = ""
    # For RoomSaved: the running job that has held its room the longest.
    occupant: str = ""
    # The ancestors of its queue whose use the reader may not know.
    hidden: Collection[str] = ()
    # What it wants in each pool that it could go to, if there are several, and why it cannot go to the others.
    options: Sequence[Resources] = ()
    barriers: Mapping[str, str] = MappingProxyType({})


def amounts(amount: Resources) -> str:
    """Such as "2 cpu, 4Gi memory". Its parts in pools are left out, as the plain figures include them."""
    return limits(pools.plain(amount) or amount)


def limits(amount: Resources) -> str:
    """Such as "8 cpu, 2 cpu@h100", for a guarantee and the like. Pods are left out unless there is nothing else."""
    shown = [name for name in resources.in_order(amount) if resource_of(name) != "pods"] or list(amount)
    return ", ".join(f"{to_words(name, amount[name])} {name}" for name in shown) or "nothing"


def duration(seconds: float) -> str:
    """Such as "45s" or "1h30m", as `read_duration` takes it."""
    left, parts = max(round(seconds), 1), []
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        count, left = divmod(left, size)
        parts += [f"{count}{unit}"] * bool(count)
    return "".join(parts)


def word(reason: str, facts: Facts) -> str:
    if not reason:
        return ""
    no_room = reason in (Reason.QUEUE_FULL, Reason.FEDERATION_FULL)
    text = (no_room and _pools_full(facts)) or _WORDING[Reason(reason)](facts)
    return "; ".join([text, *(_room_elsewhere(facts) if no_room or reason in _OUT_OF_LINE else ())])


def word_flag(flag: str, kind: str) -> str:
    if flag == Flag.UNMETERED:
        return f"Runs pods but reports no size, so it is neither queued nor charged: {remedy_for_unmetered(kind)}."
    return FLAGS[Flag(flag)]


def _needs(amount: Resources, short: list[str]) -> str:
    return "needs " + " and ".join(f"{to_words(name, amount[name])} {name}" for name in short)


def _figures(short: list[str], *amounts: Resources) -> str:
    """Such as "1 of 8" for one resource, or "1 of 8 cpu and 2Gi of 4Gi memory" for several."""
    figures = [" of ".join(to_words(name, max(each.get(name, 0), 0)) for each in amounts) for name in short]
    return figures[0] if len(short) == 1 else " and ".join(map(" ".join, zip(figures, short, strict=True)))


def _queues(facts: Facts) -> list[QuotaScope]:
    """Its queue and that one's ancestors, without the federation."""
    return [facts.queue, *(scope for scope in list(facts.queue.path())[1:] if scope.parent)]


def _queue_full(facts: Facts) -> str:
    full = (scope for scope in _queues(facts) if not resources.fits(facts.wants, scope.free()))
    scope = next(full, facts.queue)
    if scope.name in facts.hidden:
        return f"needs {amounts(facts.wants)}; {scope.name} is full"
    return _full(facts, scope)


def _full(facts: Facts, scope: QuotaScope) -> str:
    free = scope.free()
    if short := resources.short_of(facts.wants, free):
        return f"{_needs(facts.wants, short)}; {scope.name} has {_figures(short, free, scope.capacity)} free"
    return f"needs {amounts(facts.wants)}; {scope.name} was full when last looked at"


def _pools_full(facts: Facts) -> str:
    """Empty unless each pool that it could go to is itself what lacks room."""
    full = [_pool_full(facts, wants) for wants in facts.options or [facts.wants]]
    return f"needs {amounts(facts.wants)}; {'; '.join(full)}" if all(full) else ""


def _pool_full(facts: Facts, wants: Resources) -> str:
    said: dict[str, str] = {}
    for scope in (*_queues(facts), facts.queue.top().parent or facts.federation):
        free, limits = pools.by_pool(scope.free()), pools.by_pool(scope.capacity)
        for pool, part in pools.by_pool(wants).items():
            if pool in said or not (short := resources.short_of(part, free.get(pool, NOTHING))):
                continue
            state = "full" if resources.fits(part, limits[pool]) else "too small"
            left = _figures(short, free[pool], limits[pool]) + f" {short[0]}" * (len(short) == 1)
            is_hidden = scope.name in facts.hidden or not (scope.parent or scope is facts.federation)
            said[pool] = f"{pool} is {state}" + (
                "" if is_hidden else f" ({scope.name} has {left} free there)"
            )
    return "; ".join(said.values())


def _room_elsewhere(facts: Facts) -> list[str]:
    wants = pools.plain(facts.wants)
    return [
        f"{pool} has room, but {_BARRIERS[pools.Barrier(barrier)]}"
        for pool, barrier in facts.barriers.items()
        if wants and facts.queue.has_room(pools.in_pool(wants, pool))
    ][:MOST_POOLS_NAMED]


def _never_fits(facts: Facts) -> str:
    for scope in (*_queues(facts), facts.federation):
        if short := resources.short_of(facts.demand, scope.capacity):
            most = _figures(short, scope.capacity)
            return f"{_needs(facts.demand, short)} in all; {scope.name} has a capacity of {most}"
    return f"needs {amounts(facts.demand)} in all, which passed the capacity when last looked at"


def _blocked(facts: Facts) -> str:
    for scope in (*_queues(facts), facts.federation):
        if short := resources.short_of(facts.wants, scope.beside_services()):
            if scope.name in facts.hidden:
                return f"needs {amounts(facts.wants)}; work that does not end holds that room in {scope.name}"
            held = _figures(short, scope.service_usage, scope.capacity)
            return f"{_needs(facts.wants, short)}; work that does not end holds {held} in {scope.name}"
    return f"needs {amounts(facts.wants)}; work that does not end held that room when last looked at"


def _room_saved(facts: Facts) -> str:
    saved = f"needs {amounts(facts.wants)}; the free room is saved for {facts.detail or 'an earlier job'}"
    return (
        f"{saved}, which waits for running work to end, such as {facts.occupant}" if facts.occupant else saved
    )


def _cannot_borrow(facts: Facts) -> str:
    guarantee = limits(facts.queue.guarantee)
    return (
        f"needs {amounts(facts.wants)}; {facts.queue.name} is guaranteed {guarantee}, and the rest is promised to "
        f"other queues, which only work that can be preempted may borrow from{facts.detail and f'; {facts.detail}'}"
    )


def _held(scope: QuotaScope) -> str:
    return f"{scope.name} is held {scope.hold or ''}".strip()


_WORDING: dict[Reason, Callable[[Facts], str]] = {
    Reason.QUEUE_FULL: _queue_full,
    Reason.FEDERATION_FULL: lambda f: _full(f, f.federation),
    Reason.NEVER_FITS: _never_fits,
    Reason.BLOCKED_BY_SERVICES: _blocked,
    Reason.ROOM_SAVED: _room_saved,
    Reason.AWAITING_TURN: lambda f: "it fits, and goes as soon as those ahead of it have been released",
    Reason.RELEASING: lambda f: "its room is reserved, and the release is on its way to Karmada",
    Reason.QUEUE_HELD: lambda f: _held(
        next((scope for scope in reversed(_queues(f)) if scope.hold is not None), f.queue)
    ),
    Reason.FEDERATION_HELD: lambda f: _held(f.federation),
    Reason.WORKLOAD_HELD: lambda f: f"held {f.detail}",
    Reason.POLICY_HELD: lambda f: f"its propagation policy is held {f.detail}",
    Reason.GATED: lambda f: f"waits for these to be removed from its annotation {names.GATES}: {f.detail}",
    Reason.AWAITING_DEPENDENCY: lambda f: f"waits for {f.detail} to succeed",
    Reason.DEPENDENCY_FAILED: lambda f: f"it cannot start: {f.detail}",
    Reason.OWNER_SUSPENDED: lambda f: "its owner has suspended it; when resumed, it waits its turn",
    Reason.UNKNOWN_QUEUE: lambda f: (
        f'there is no queue named "{f.detail}"; create it, or correct {names.QUEUE}'
    ),
    Reason.NAMESPACE_NOT_ALLOWED: lambda f: (
        f"the namespace {f.namespace} may not use the queue {f.detail}; "
        f"add it to that queue's namespaces, or correct {names.QUEUE}"
    ),
    Reason.PARENT_QUEUE: lambda f: (
        f"the queue {f.detail} is a parent, and holds no work; name a queue below it in {names.QUEUE}"
    ),
    Reason.NO_POLICY: lambda f: "no propagation policy covers it any more, so Karmada would not schedule it",
    Reason.CLUSTERS_UNKNOWN: lambda f: (
        "its room depends on the list of clusters, which Karmada has never given"
    ),
    Reason.UNREADABLE: lambda f: f"its size cannot be read: {f.detail}",
    Reason.READ_FAILED: lambda f: f"it could not be read just now, and will be tried again: {f.detail}",
    Reason.RELEASE_REFUSED: lambda f: (
        f"Karmada did not take the release, which will be tried again: {f.detail}"
    ),
    Reason.OBSERVE_ONLY: lambda f: "it is suspended, and nothing is released while KQ_OBSERVE_ONLY is on",
    Reason.UNSCHEDULABLE: lambda f: f"released, but Karmada cannot place it: {f.detail}",
    Reason.NO_CLUSTER: lambda f: f"no cluster can take it: {f.detail}",
    Reason.BACKOFF: lambda f: f"it gave its room back, and is tried again after a pause: {f.detail}",
    Reason.STOPPING: lambda f: f"it keeps its room until its members report that it has stopped: {f.detail}",
    Reason.TIME_LIMIT: lambda f: f"stopped, as {f.detail}; resume it to grant that long again",
    Reason.CANNOT_BORROW: _cannot_borrow,
    Reason.PREEMPTING: lambda f: (
        "other work is being stopped for it, and it goes as soon as that room is free"
    ),
    Reason.PREEMPTED: lambda f: (
        f"it gave room to {f.detail or 'other work'}, and gets {amounts(f.wants)} back when there is room again"
    ),
}

FLAGS = {
    Flag.ADOPTED: "It started without passing through a queue. It is charged, even past capacity.",
    Flag.FORCED: "An operator released it whatever the capacity.",
    Flag.SCALE_UP_PASSED: "It grew without waiting, as scale-ups are let through here.",
    Flag.OUTGREW: "It is charged more than was released: it grew unheld, or its size was corrected.",
    Flag.FAILOVER: "The replicas that it lost with a cluster were replaced without waiting.",
    Flag.FAILOVER_BLOCKED: "It lost a cluster but is too large to release: shrink it or raise the capacity.",
    Flag.EDIT_HELD: "Its last edit needs more room, so the members go on with the version before it.",
    Flag.OVERRIDDEN: "An override policy changes its size, so it is charged what the members were sent.",
    Flag.OUTSIDE_POOLS: "It runs on a cluster outside its queue's pools. It is charged, and is not stopped for that.",
    Flag.EVICTING: "It was evicted from a cluster where its pods go on running, and those are charged too.",
    Flag.ESTIMATED: "Its size is an estimate, so its pods may request more or less.",
    Flag.ROUTED_BY_NAMESPACE: "Its own choice of queue could not be read or used, so its namespace decided.",
    Flag.CHARGED_ELSEWHERE: "It is charged to the queue that released it, but new work like it goes to another.",
    Flag.BAD_PRIORITY: f"Its {names.PRIORITY} is not a 32-bit whole number, and is ignored.",
    Flag.BAD_RUNTIME: f"Its {names.EXPECTED_RUNTIME} is not a duration such as 90s or 1h30m, and is ignored.",
    Flag.PARKED: "Its binding is suspended while at zero, so a cluster that joins gets nothing.",
    Flag.NOT_STARTED: "It was placed, but none of its pods has become ready. Look at its pods on the members.",
    Flag.CANNOT_STOP: "It is due to be stopped, but no method would stop it without loss, so it runs on.",
    Flag.STOP_UNCONFIRMED: "It was told to stop, but its members have not reported that, so it is still charged.",
    Flag.ASLEEP: "It sleeps by a hold: its own count is untouched, and it gets no more pods until it is woken.",
    Flag.BAD_MAX_RUNTIME: f"Its {names.MAX_RUNTIME} is not a duration such as 90s or 1h30m, and is ignored.",
    Flag.BAD_PREEMPTIBLE: f'Its {names.PREEMPTIBLE} is not "true", "false" or "remove", and is ignored.',
    Flag.BAD_MIN_REPLICAS: f"Its {names.MIN_REPLICAS} is not a whole number from 1 up, and is ignored.",
    Flag.NOT_ELASTIC: f"It has {names.MIN_REPLICAS}, but Karmada cannot change its count safely, so it runs whole.",
}
