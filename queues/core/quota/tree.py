"""The quota tree: the federation at the root and its queues below. All arithmetic on capacities is here.

A queue is **assured** the larger of its guarantee and what cannot be taken from it: for a leaf, its work that cannot be
preempted, and for a parent, what its children are assured.
"""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple, Protocol

from queues.core.admission.reasons import Reason
from queues.core.quota import pools, resources
from queues.core.quota.limits import Limits
from queues.core.quota.queues import Charge, Federation, Queue
from queues.core.quota.resources import NOTHING, Resources

FEDERATION = "the federation"


class Standing(IntEnum):
    """A job's right to room. Lowest goes first."""

    ENTITLED = 0
    # Only within what an ancestor of its queue is assured.
    ENTITLED_ABOVE = 1
    BORROWER = 2


class Entitlement(NamedTuple):
    """A job has this standing if it wants one of the resources in `names`, and fits in `room`."""

    standing: Standing
    names: frozenset[str]
    room: Resources

    def covers(self, wants: Resources) -> bool:
        return not self.names.isdisjoint(wants) and resources.fits(wants, self.room)


def standing_of(wants: Resources, entitlements: Iterable[Entitlement]) -> Standing:
    return next((each.standing for each in entitlements if each.covers(wants)), Standing.BORROWER)


class StoredUse(Protocol):
    used: Resources
    service_usage: Resources
    fixed_usage: Resources


class Margins(NamedTuple):
    """All that the queues below a parent take from its use."""

    # Their limits and entitlements follow these.
    limits: tuple[Resources, ...]
    # This much of what a scope further up is assured can be used through it.
    passage: Resources = NOTHING
    # Room further up is saved only for jobs that fit in this.
    free: Resources = NOTHING


@dataclass(slots=True, eq=False)
class QuotaScope:
    """One node of the tree. What is charged to it is also charged to each of its ancestors."""

    name: str
    capacity: Resources = field(default_factory=dict)
    used: dict[str, int] = field(default_factory=dict)
    # The part of `used` that will not end by itself.
    service_usage: dict[str, int] = field(default_factory=dict)
    # Who holds it and why, which may be empty. None when it is not held.
    hold: str | None = None
    parent: "QuotaScope | None" = None
    children: list["QuotaScope"] = field(default_factory=list, repr=False)
    # The guarantee in force: its own or its children's sum, scaled down if the clusters have shrunk.
    guarantee: Resources = field(default_factory=dict)
    # The guaranteed resources that have a capacity above it to compete for.
    contested: frozenset[str] = frozenset()
    # The parts of `used` that cannot be preempted, and that have been told to stop.
    fixed_usage: dict[str, int] = field(default_factory=dict)
    leaving: dict[str, int] = field(default_factory=dict)
    # Room that belongs to waiting jobs, because work was stopped for them.
    claimed: dict[str, int] = field(default_factory=dict)
    # What it would be assured with no guarantee of its own.
    bound: dict[str, int] = field(default_factory=dict)

    def path(self) -> Iterator["QuotaScope"]:
        """This scope and then its ancestors."""
        scope: QuotaScope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def top(self) -> "QuotaScope":
        """The queue on its path that is directly below the federation."""
        scope = self
        while scope.parent and scope.parent.parent:
            scope = scope.parent
        return scope

    def subtree(self) -> Iterator["QuotaScope"]:
        """This scope and all below it, each parent before its children."""
        yield self
        for child in self.children:
            yield from child.subtree()

    # Changing the sums. Each covers the ancestors too.

    def add(self, amount: Resources, times: int = 1, *, service: bool = False) -> None:
        for scope in self.path():
            resources.add_into(scope.used, amount, times)
            if service:
                resources.add_into(scope.service_usage, amount, times)

    def add_fixed(self, amount: Resources, times: int = 1) -> None:
        """Count `amount` as work that cannot be preempted."""
        rise, sign = amount, times
        for scope in self.path():
            resources.add_into(scope.fixed_usage, amount, times)
            passed_up = scope.rise(rise, sign)
            resources.add_into(scope.bound, rise, sign)
            rise = passed_up

    def add_leaving(self, amount: Resources, times: int = 1) -> None:
        for scope in self.path():
            resources.add_into(scope.leaving, amount, times)

    def add_claim(self, amount: Resources, times: int = 1) -> None:
        for scope in self.path():
            resources.add_into(scope.claimed, amount, times)

    # Room.

    def free(self) -> Resources:
        """Its own unused room, whatever its ancestors have left. Negative where it is over capacity."""
        return resources.left(self.capacity, self.used)

    def unclaimed(self) -> Resources:
        return resources.left(self.free(), self.claimed) if self.claimed else self.free()

    def beside_services(self) -> Resources:
        """The room that it would have if all the work that ends by itself had ended."""
        return resources.left(self.capacity, self.service_usage)

    def without_use(self) -> "QuotaScope":
        """For a reader who may not know what the other queues use."""
        return replace(self, used={}, service_usage={}, fixed_usage={}, leaving={}, claimed={}, bound={})

    def over(self) -> list[str]:
        """The resources in which it is over capacity."""
        return resources.short_of(self.used, self.capacity)

    def available(self) -> Resources:
        """The most that could be released into it now: the least unclaimed room on its path."""
        return resources.least(scope.unclaimed() for scope in self.path())

    def ceiling(self) -> Resources:
        """The least capacity on its path, in what a queue on that path limits or queues compete for."""
        limits: dict[str, int] = {}
        for scope in self.path():
            for name, limit in scope.capacity.items():
                if scope.parent or name in limits or name in self.contested:
                    limits[name] = min(limit, limits.get(name, limit))
        return limits

    def has_room(self, wants: Resources) -> bool:
        return resources.fits(wants, self.available())

    def first_full(self, wants: Resources) -> "QuotaScope | None":
        return next((scope for scope in self.path() if not resources.fits(wants, scope.free())), None)

    def limits(self) -> Limits:
        limited = [scope for scope in self.path() if scope.capacity]
        capacity = resources.least(scope.capacity for scope in limited)
        beside_services = resources.least(scope.beside_services() for scope in limited)
        return Limits(self.hold_reason(), capacity, self.most_fixed(), beside_services)

    def margins(self) -> Margins:
        lasting = self.beside_services(), self.unpromised()
        if not self.parent:
            return Margins(lasting)
        use = self.expected()
        limits = *lasting, self._slack(), self._assured_room(use)
        return Margins(limits, resources.left(self.capacity, use), self.free())

    # Guarantees.

    def assured(self) -> Resources:
        return resources.larger(self.guarantee, self.bound)

    def unpromised(self) -> Resources:
        """The room that no queue below it is assured, in the resources that one of them is guaranteed."""
        promised = {name: limit for name, limit in self.capacity.items() if name in self.guarantee}
        return resources.left(promised, self.bound)

    def rise(self, fixed: Resources, times: int = 1) -> Resources:
        """How far what it is assured would move, if `bound` moved by `fixed`. `times` is 1 or -1."""
        if not self.guarantee:
            return fixed
        moved = {}
        for name, amount in fixed.items():
            least, bound = self.guarantee.get(name, 0), self.bound.get(name, 0)
            moved[name] = abs(max(least, bound + amount * times) - max(least, bound))
        return {name: amount for name, amount in moved.items() if amount}

    def most_fixed(self) -> Resources:
        """How much more work that cannot be preempted it may have, if every ancestor is to keep its promises."""
        rooms, slack, scope = [], dict[str, int](), self
        while scope.parent and self.contested:
            resources.add_into(slack, scope._slack())
            scope = scope.parent
            rooms.append({name: slack.get(name, 0) + max(n, 0) for name, n in scope.unpromised().items()})
        return resources.least(rooms)

    def _slack(self) -> Resources:
        """How far `bound` can rise before what it is assured does."""
        return {name: max(amount - self.bound.get(name, 0), 0) for name, amount in self.guarantee.items()}

    def expected(self) -> dict[str, int]:
        """What it will use once the stops that are under way have ended, and the claims have been served."""
        use = dict(self.used)
        resources.add_into(use, self.leaving, -1)
        resources.add_into(use, self.claimed)
        return use

    def entitles(self, wants: Resources, use: Resources | None = None) -> bool:
        """Whether some guaranteed resource is wanted, and in each it stays within what it is assured."""
        room = self._assured_room(self.expected() if use is None else use)
        return Entitlement(Standing.ENTITLED, self.contested, room).covers(wants)

    def _assured_room(self, use: Resources) -> Resources:
        guarantee, bound = self.guarantee, self.bound
        return {n: max(guarantee.get(n, 0), bound.get(n, 0)) - use.get(n, 0) for n in self.contested}

    def has_assured_room_above(self) -> bool:
        """Whether an ancestor is assured more than it uses."""
        above = (scope for scope in self.path() if scope is not self)
        return any(room > 0 for scope in above for room in scope._assured_room(scope.expected()).values())

    def entitled_part(self, wants: Resources) -> Resources:
        """As much of `wants` as it or an ancestor is still assured."""
        rooms = [resources.excess(scope.assured(), scope.expected()) for scope in self.path() if scope.parent]
        limits = {name: max(room.get(name, 0) for room in rooms) for name in self.contested}
        return {
            name: most for name, amount in wants.items() if (most := min(amount, limits.get(name, amount)))
        }

    def above(self, use: Resources) -> set[str]:
        """The guaranteed resources in which `use` is more than it is assured."""
        assured = self.assured()
        return {name for name in self.contested if use.get(name, 0) > assured.get(name, 0)}

    def entitlements(self) -> list[Entitlement]:
        """Its own, and then each ancestor's."""
        found, on_the_way, scope = list[Entitlement](), NOTHING, self
        while scope.parent and scope.contested:
            use, standing = scope.expected(), Standing.ENTITLED_ABOVE if found else Standing.ENTITLED
            room = resources.least([on_the_way, scope._assured_room(use)])
            found.append(Entitlement(standing, scope.contested, room))
            # A guarantee further up is of no use to a job that a capacity on the way keeps out.
            on_the_way, scope = (
                resources.least([on_the_way, resources.left(scope.capacity, use)]),
                scope.parent,
            )
        return found

    def standing(self, wants: Resources) -> Standing:
        return standing_of(wants, self.entitlements())

    def borrowed(self) -> Resources:
        guaranteed_use = {name: amount for name, amount in self.used.items() if name in self.contested}
        return resources.excess(guaranteed_use, self.guarantee)

    def unused_guarantee(self) -> Resources:
        return resources.excess(self.guarantee, self.used)

    # Why a job waits.

    def holder(self) -> "QuotaScope | None":
        """The hold nearest to the root wins, as lifting a lower one would change nothing."""
        held = [scope for scope in self.path() if scope.hold is not None]
        return held[-1] if held else None

    def hold_reason(self) -> Reason | None:
        held = self.holder()
        return None if held is None else Reason.QUEUE_HELD if held.parent else Reason.FEDERATION_HELD

    def full_reason(self, wants: Resources) -> Reason | None:
        full = self.first_full(wants)
        return None if full is None else Reason.QUEUE_FULL if full.parent else Reason.FEDERATION_FULL

    def why_not_in_line(
        self, wants: Resources, demand: Resources, fixed: Resources = NOTHING
    ) -> Reason | None:
        """Why a job could not be released however much running work ended.

        `demand` is its whole size, and `fixed` the part of `wants` that could not be preempted.
        """
        return self.limits().why_not(wants, demand, fixed)

    def why_not(self, wants: Resources, demand: Resources, fixed: Resources = NOTHING) -> Reason | None:
        """Why a job could not be released into it now, leaving aside the other jobs that wait."""
        return self.why_not_in_line(wants, demand, fixed) or self.full_reason(wants)


class QuotaTree:
    def __init__(self) -> None:
        self.root = QuotaScope(FEDERATION)
        # The resources that any queue's guarantee names.
        self.guaranteed: frozenset[str] = frozenset()
        # The sum of the guarantees, in each resource of which the federation now has less.
        self.oversold: Resources = NOTHING
        self._queues: dict[str, QuotaScope] = {}

    def scope(self, queue: str) -> QuotaScope:
        """A queue that was never configured is held, so that nothing is released into it."""
        if queue not in self._queues:
            self._queues[queue] = QuotaScope(queue, hold="", parent=self.root)
            self.root.children.append(self._queues[queue])
        return self._queues[queue]

    def copy(self) -> "QuotaTree":
        return deepcopy(self)

    def configure(self, queues: Iterable[Queue], federation: Federation) -> None:
        """Set parents, capacities, guarantees and holds, and keep what is charged."""
        self.root.capacity, self.root.hold = federation.capacity, "" if federation.held else None
        by_name = {queue.name: queue for queue in queues}
        for name, queue in by_name.items():
            scope = self.scope(name)
            scope.capacity, scope.hold = queue.capacity, "" if queue.held else None
        self._arrange({self.scope(name): self._parent_of(queue) for name, queue in by_name.items()})
        self._promise({name: queue.guarantee for name, queue in by_name.items()})

    def add(self, charge: Charge, fixed: Resources = NOTHING, times: int = 1) -> None:
        """`fixed` is the part of it that cannot be preempted."""
        scope = self.scope(charge.queue)
        scope.add(charge.amount, times, service=charge.service)
        if fixed:
            scope.add_fixed(fixed, times)
        if charge.leaving:
            scope.add_leaving(charge.leaving, times)

    def remove(self, charge: Charge, fixed: Resources = NOTHING) -> None:
        self.add(charge, fixed, -1)

    def add_totals(self, totals: Mapping[str, StoredUse]) -> None:
        """Charge each leaf with the sums that were stored for it. Each parent is then charged once, for them all."""
        by_scope = {self.scope(name): each for name, each in totals.items()}
        bottom_up = list(self.root.subtree())[::-1]
        for sums in ("used", "service_usage", "fixed_usage"):
            added = {scope: dict(amount) for scope, use in by_scope.items() if (amount := getattr(use, sums))}
            for scope in bottom_up:
                if amount := added.get(scope):
                    resources.add_into(getattr(scope, sums), amount)
                    if scope.parent:
                        resources.add_into(added.setdefault(scope.parent, {}), amount)
        _work_out_bounds(bottom_up)

    def lent(self) -> dict[str, Resources]:
        """By queue: the part of its guarantee that it does not use and others do.

        Borrowers are taken to use first what is promised to nobody, and then each lender's room in proportion.
        """
        lent: dict[str, dict[str, int]] = {name: {} for name in self._queues}
        for name in self.guaranteed:
            room = {self.root: self.root.free().get(name)}
            for parent in self.root.subtree():
                unused = {child: child.unused_guarantee().get(name, 0) for child in parent.children}
                rest, free = sum(unused.values()), room[parent]
                short = 0 if free is None else max(rest - max(free, 0), 0)
                for child, amount in unused.items():
                    share = short * amount // rest if amount else 0
                    short, rest = short - share, rest - amount
                    limits = (amount - share if share else free, child.free().get(name))
                    room[child] = min((each for each in limits if each is not None), default=None)
                    resources.add_into(lent[child.name], {name: share})
        return dict(lent)

    def _parent_of(self, queue: Queue) -> QuotaScope:
        return self.scope(queue.parent) if queue.parent else self.root

    def _arrange(self, parents: Mapping[QuotaScope, QuotaScope]) -> None:
        """By way of the root, so that no order of moves makes a cycle. One that was asked for stays at the root."""
        moved = [scope for scope, parent in parents.items() if scope.parent is not parent]
        for scope in moved:
            _move(scope, self.root)
        for scope in moved:
            if scope not in parents[scope].path():
                _move(scope, parents[scope])
        if moved:
            for scope in (self.root, *self._queues.values()):
                scope.children = []
            for scope in self._queues.values():
                (scope.parent or self.root).children.append(scope)

    def _promise(self, guarantees: Mapping[str, Resources]) -> None:
        self.guaranteed = frozenset(name for each in guarantees.values() for name in each)
        top_down = list(self.root.subtree())
        for scope in reversed(top_down):
            below = resources.total(child.guarantee for child in scope.children)
            scope.guarantee = resources.larger(
                pools.with_implied(guarantees.get(scope.name, NOTHING), self.guaranteed), below
            )
        asked, capacity = self.root.guarantee, self.root.capacity
        self.oversold = {name: asked[name] for name in resources.short_of(asked, capacity)}
        for scope in top_down:
            if self.oversold:
                scope.guarantee = {
                    name: amount * capacity[name] // asked[name] if name in self.oversold else amount
                    for name, amount in scope.guarantee.items()
                }
            if parent := scope.parent:
                scope.contested = parent.contested | self.guaranteed.intersection(parent.capacity)
        _work_out_bounds(reversed(top_down))


def _work_out_bounds(bottom_up: Iterable[QuotaScope]) -> None:
    for scope in bottom_up:
        scope.bound = dict(scope.fixed_usage)
        for child in scope.children:
            resources.add_into(scope.bound, child.fixed_usage, -1)
            resources.add_into(scope.bound, child.assured())


def _move(scope: QuotaScope, parent: QuotaScope) -> None:
    for sums in ("used", "service_usage", "fixed_usage", "leaving", "claimed"):
        if amount := getattr(scope, sums):
            for start, times in ((scope.parent, -1), (parent, 1)):
                for ancestor in start.path() if start else ():
                    resources.add_into(getattr(ancestor, sums), amount, times)
    scope.parent = parent
