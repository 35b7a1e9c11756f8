"""Choosing the work to stop or shrink so that one job fits. It changes nothing in the tree."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from queues.core.quota import resources
from queues.core.quota.preemptibility import Terms
from queues.core.quota.queues import Charge
from queues.core.quota.resources import NOTHING, Resources
from queues.core.quota.tree import QuotaScope
from queues.core.scheduler.running import OfferRank

# No offer of a leaf is lower than this.
_Bound = tuple[bool, *OfferRank]


class Running(NamedTuple):
    """Work that may be preempted just now."""

    key: str
    charge: Charge
    terms: Terms


class Victim(NamedTuple):
    key: str
    frees: Resources
    # How many replicas it gives up. None if it is stopped whole.
    sheds: int | None = None


class _Offer(NamedTuple):
    """One replica of a workload, or all that is left of it. The lowest is taken first."""

    own: bool
    whole: bool
    priority: int
    negated_start: float
    key: str
    running: Running


class _Taken(NamedTuple):
    offer: _Offer
    leaf: QuotaScope
    frees: Resources
    # The job's own queue or ancestor whose entitlement allows this. None for a victim in its own queue.
    side: QuotaScope | None


class VictimSearch:
    """`outranks` is the job's priority, if it may stop its own queue's work. It may not use `held_back` room.

    `running_in` gives a leaf's work that may shed replicas, or else that may be stopped whole, in the order of offers.
    """

    def __init__(
        self,
        quota: QuotaScope,
        wants: Resources,
        running_in: Callable[[QuotaScope, bool], Iterable[Running]],
        outranks: int | None = None,
        held_back: Mapping[QuotaScope, Resources] | None = None,
    ) -> None:
        self._quota, self._wants, self._running_in, self._outranks = quota, wants, running_in, outranks
        self._path, self._held_back = list(quota.path()), held_back or {}
        self._use = cache(QuotaScope.expected)
        self._taken: list[_Taken] = []
        self._shed: Counter[str] = Counter()
        self._stopped: set[str] = set()

    def find(self, leaves: Iterable[tuple[OfferRank, QuotaScope]]) -> list[Victim] | None:
        """Empty if it fits once the stops under way have ended. None if no victims would make it fit.

        Each leaf comes with the rank of its first offer.
        """
        if not (lacking := self._lacking()):
            return []
        # Keys differ, so no two leaves are compared.
        in_order = sorted(((leaf is self._quota, *first), leaf) for first, leaf in leaves)
        while lacking:
            if not (taken := self._best(in_order, lacking)):
                return None
            self._taken.append(taken)
            self._count(taken, 1)
            lacking = self._lacking()
        self._spare_the_unneeded()
        return list(self._victims())

    def _lacking(self) -> dict[QuotaScope, list[str]]:
        def short(scope: QuotaScope) -> list[str]:
            free = resources.left(scope.capacity, self._use(scope))
            return resources.short_of(self._wants, resources.left(free, self._held_back.get(scope, NOTHING)))

        return {scope: names for scope in self._path if (names := short(scope))}

    def _best(
        self, in_order: Iterable[tuple[_Bound, QuotaScope]], lacking: Mapping[QuotaScope, list[str]]
    ) -> _Taken | None:
        best = None
        for bound, leaf in in_order:
            if best and best.offer[:5] < bound:
                break
            lends = leaf is self._quota or leaf.above(self._use(leaf))
            found = self._first_useful(leaf, lacking) if lends else None
            if found and not (best and best.offer[:5] < found.offer[:5]):
                best = found
        return best

    def _first_useful(self, leaf: QuotaScope, lacking: Mapping[QuotaScope, list[str]]) -> _Taken | None:
        theirs = [scope for scope in leaf.path() if scope not in self._path]
        shared = list(theirs[-1].path())[1:] if theirs else self._path
        side = self._path[-len(shared) - 1] if theirs else None
        short = {name for scope in shared for name in lacking.get(scope, ())}
        borrowed = self._borrowed(theirs) if theirs else set()
        if not short or (side and not (borrowed and self._is_entitled(side))):
            return None
        for offer in self._offers(leaf, short):
            frees = self._frees(offer)
            # Work in several pools may have to shed a few replicas before it frees any in this one.
            could_free = frees and (frees if offer.whole else self._spare(offer))
            helps = short.intersection(could_free)
            # What nobody is guaranteed, such as the memory beside a GPU, is taken only from work that borrows.
            taken_back = helps & borrowed or (helps - leaf.contested and borrowed.intersection(could_free))
            if helps and (taken_back or not side):
                return _Taken(offer, leaf, frees, side)
        return None

    def _borrowed(self, scopes: Iterable[QuotaScope]) -> set[str]:
        """The resources in which each of them is above what it is assured."""
        return set.intersection(*(scope.above(self._use(scope)) for scope in scopes))

    def _is_entitled(self, side: QuotaScope) -> bool:
        return side.entitles(self._wants, self._use(side))

    def _offers(self, leaf: QuotaScope, short: set[str]) -> Iterator[_Offer]:
        """Of the work that has any of the resources that are `short`."""
        own = leaf is self._quota
        for whole in () if own and self._outranks is None else (False, True):
            for each in self._running_in(leaf, whole):
                key, charge, _ = each
                if own and charge.priority >= (self._outranks or 0):
                    break
                if key not in self._stopped and not short.isdisjoint(charge.amount):
                    yield _Offer(own, whole, charge.priority, -(charge.started or 0), key, each)

    def _frees(self, offer: _Offer) -> Resources:
        (_, charge, terms), shed = offer.running, self._shed[offer.key]
        left = terms.less(charge.amount, shed)
        if offer.whole:
            return left
        return resources.excess(left, terms.less(charge.amount, shed + 1)) if terms.spare(left) else NOTHING

    def _spare(self, offer: _Offer) -> Resources:
        """What shedding could still free."""
        key, charge, terms = offer.running
        return resources.excess(terms.less(charge.amount, self._shed[key]), terms.fixed(charge.amount))

    def _count(self, taken: _Taken, times: int) -> None:
        for scope in taken.leaf.path():
            resources.add_into(self._use(scope), taken.frees, -times)
        if taken.offer.whole:
            (self._stopped.add if times > 0 else self._stopped.remove)(taken.offer.key)
        else:
            self._shed[taken.offer.key] += times

    def _spare_the_unneeded(self) -> None:
        """Last taken first. A victim is also needed if only its going makes the job entitled to take another."""
        sides = Counter(each.side for each in self._taken)
        # A workload sheds its replicas in one order, so one that is needed needs all before it.
        needed: set[str] = set()
        for taken in reversed(self._taken):
            if taken.offer.key in needed:
                continue
            self._count(taken, -1)
            sides[taken.side] -= 1
            if self._lacking() or not all(self._is_entitled(side) for side in +sides if side):
                self._count(taken, 1)
                sides[taken.side] += 1
                needed.add(taken.offer.key)

    def _victims(self) -> Iterator[Victim]:
        for key, charge, terms in {each.offer.key: each.offer.running for each in self._taken}.values():
            if key in self._stopped:
                yield Victim(key, charge.amount)
            elif shed := self._shed[key]:
                yield Victim(key, resources.excess(charge.amount, terms.less(charge.amount, shed)), shed)
