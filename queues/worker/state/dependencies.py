"""Which workloads wait for which. A workload that names no step, and is named as none, costs a few lookups."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from queues.clock import Clock
from queues.core.admission import cycles
from queues.core.admission import dependencies as rules
from queues.core.admission.case import evidence_for
from queues.core.admission.context import EvaluationContext
from queues.core.admission.dependencies import Link, Sighting, Standing, StepState
from queues.core.admission.measuring import is_service
from queues.core.names import key_of
from queues.core.objects.binding import Binding
from queues.core.objects.steps import Step
from queues.models import bulk
from queues.models.dependencies import SeenSteps
from queues.worker.state.info import WorkloadInfo

# A workload's steps are read just after it arrives. An end that is deleted in between is kept this long for it.
DEPARTED_SECONDS = 120
MOST_DEPENDENTS_SHOWN = 100

# A namespace, and a workload's name.
Name = tuple[str, str]


@dataclass(slots=True)
class Waiter:
    """A workload that names steps. It stays one after it has started, so that its page can show them."""

    info: WorkloadInfo
    uid: str
    steps: tuple[Step, ...]
    unstarted: bool
    # When we learnt of its steps, or an earlier time at which it is known to have existed.
    since: float
    seen: list[Sighting] = field(default_factory=list)
    links: tuple[Link, ...] = ()

    @property
    def names(self) -> set[Name]:
        return {(self.info.binding.namespace, step.name) for step in self.steps}


class Departure(NamedTuple):
    at: float
    end: Sighting


class Cycle(NamedTuple):
    keys: frozenset[str]
    words: str


class Dependencies:
    """Keeps `context.dependencies` up to date."""

    def __init__(self, infos: Mapping[str, WorkloadInfo], context: EvaluationContext, clock: Clock) -> None:
        self._infos, self._context, self._clock = infos, context, clock
        self._kinds: set[str] = set()
        self._waiters: dict[str, Waiter] = {}
        # The keys of the waiters: by the name of each of their steps, and by the key of each step that exists.
        self._naming: dict[Name, set[str]] = defaultdict(set)
        self._dependents: dict[str, set[str]] = defaultdict(set)
        # For each name that a waiter has: the workloads that bear it now.
        self._present: dict[Name, list[Sighting]] = {}
        self._departed: dict[Name, deque[Departure]] = defaultdict(deque)
        self._departure_order: deque[Name] = deque()
        self._cycles: dict[str, Cycle] = {}
        self._stale: set[str] = set()
        self._moved_names: set[Name] = set()
        self._affected: set[str] = set()
        self._unwritten: dict[str, list[Sighting]] = {}

    def on_change(self, before: Binding | None, after: Binding | None) -> None:
        """Hears of every version of a binding, as a step can end and be deleted within one pass."""
        if after:
            self._kinds.add(after.resource.kind.lower())
        if not before:
            return
        if (name := _name(before)) in self._naming:
            self._moved_names.add(name)
        if after is None:
            self._drop(before.key)
        last = after if after and after.deleting and after.ended else before
        state = None if before.deleting else rules.outcome(last)
        if state and not (after and after.ended and not after.deleting):
            end = Sighting(last.kind, last.resource.name, last.workload_uid, state)
            self._departed[name].append(Departure(self._clock.monotonic(), end))
            self._departure_order.append(name)
            self._stale.update(self._naming.get(name, ()))

    def resolve(self, changed: Iterable[WorkloadInfo]) -> list[WorkloadInfo]:
        """Call once the templates of `changed` are read. Returns those to evaluate and show again."""
        arrived = []
        for info in changed:
            if (info.template.after or info.key in self._waiters) and (waiter := self._follow(info)):
                arrived.append(waiter)
            if self._naming and (name := _name(info.binding)) in self._naming:
                self._moved_names.add(name)
        if arrived:
            self._recall(arrived)
        self._look_again()
        stale, self._stale = self._stale, set()
        for key in stale & self._waiters.keys():
            self._link(self._waiters[key])
        for key in stale | self._find_cycles(stale):
            self._publish(key)
        self._forget_departures()
        affected, self._affected = self._affected, set()
        return [self._infos[key] for key in sorted(affected) if key in self._infos]

    @property
    def has_unwritten(self) -> bool:
        return bool(self._unwritten)

    def write(self) -> None:
        now, unwritten, self._unwritten = self._clock.now(), self._unwritten, {}
        rows = [
            {"uid": uid, "ends": [list(e[:4]) for e in ends], "changed": now}
            for uid, ends in unwritten.items()
        ]
        bulk.insert(SeenSteps, rows, replace=True)

    def forget_unwritten(self) -> None:
        self._unwritten = {}

    def take_over(self) -> None:
        """Add the ends that the last leader stored to those that were seen here while standing by."""
        ours = {waiter.info.key: waiter.seen for waiter in self._waiters.values()}
        for waiter in self._waiters.values():
            waiter.seen = []
        self._recall(list(self._waiters.values()))
        for key, waiter in self._waiters.items():
            if (seen := rules.remember(waiter.seen, ours[key])) != waiter.seen:
                waiter.seen = self._unwritten[waiter.uid] = seen
            if seen != ours[key]:
                self._stale.add(key)

    def shown(self, key: str) -> dict[str, Any]:
        """For its row: see `Workload.dependencies`."""
        found: dict[str, Any] = {}
        if standing := self._context.dependencies.get(key):
            found["after"] = [[link.step, str(link.state), link.key] for link in standing.links]
        if dependents := self._dependents.get(key):
            found |= {
                "dependents": heapq.nsmallest(MOST_DEPENDENTS_SHOWN, dependents),
                "count": len(dependents),
            }
        return found

    def _follow(self, info: WorkloadInfo) -> Waiter | None:
        """Returns its waiter, if that is new."""
        steps, uid, unstarted = (
            info.template.after,
            info.binding.workload_uid,
            rules.is_unstarted(info.binding),
        )
        last = self._waiters.get(info.key)
        if last and (last.steps, last.uid, last.unstarted) == (steps, uid, unstarted):
            return None
        self._drop(info.key)
        if not steps:
            return None
        known = last if last and last.uid == uid else None
        since = known.since if known else info.arrived or self._clock.monotonic()
        waiter = self._waiters[info.key] = Waiter(
            info, uid, steps, unstarted, since, known.seen if known else []
        )
        for name in waiter.names:
            self._naming[name].add(info.key)
            self._moved_names.add(name)
        self._stale.add(info.key)
        return None if known else waiter

    def _drop(self, key: str) -> None:
        if waiter := self._waiters.pop(key, None):
            self._set_links(waiter, ())
            for name in waiter.names:
                if _discard(self._naming, name, key):
                    self._present.pop(name, None)
            self._stale.add(key)

    def _recall(self, arrived: list[Waiter]) -> None:
        stored = SeenSteps.objects.in_bulk([waiter.uid for waiter in arrived])
        for waiter in arrived:
            if row := stored.get(waiter.uid):
                waiter.seen = [Sighting(kind, name, uid, StepState(end)) for kind, name, uid, end in row.ends]

    def _look_again(self) -> None:
        moved, self._moved_names = self._moved_names, set()
        for name in filter(self._naming.__contains__, moved):
            if (present := sorted(self._sightings(name))) != self._present.get(name):
                self._present[name] = present
                self._stale |= self._naming[name]

    def _sightings(self, name: Name) -> Iterator[Sighting]:
        """Karmada names a binding for its workload and its kind, so no index of names is needed."""
        for kind in self._kinds:
            info = self._infos.get(key_of(name[0], f"{name[1]}-{kind}"))
            if not info or _name(binding := info.binding) != name or binding.deleting:
                continue
            if evidence_for(binding, self._context):
                service = is_service(binding, info.template.size, self._context.kinds)
                state = rules.outcome(binding) or (StepState.NEVER_ENDS if service else StepState.UNFINISHED)
                yield Sighting(binding.kind, name[1], binding.workload_uid, state, info.key)

    def _link(self, waiter: Waiter) -> None:
        key, names = waiter.info.key, waiter.names
        present = {name[1]: self._present.get(name, []) for name in names}
        news = [each.end for name in names for each in self._departed.get(name, ()) if each.at > waiter.since]
        news += (each for found in present.values() for each in found if each.key != key)
        if (seen := rules.remember(waiter.seen, news)) != waiter.seen:
            waiter.seen = self._unwritten[waiter.uid] = seen
        ends = defaultdict(list)
        for each in seen:
            ends[each.name].append(each)
        links = (
            link
            for step in waiter.steps
            for link in rules.links(step, key, present[step.name], ends[step.name])
        )
        self._set_links(waiter, tuple(links))

    def _set_links(self, waiter: Waiter, links: tuple[Link, ...]) -> None:
        before, after = ({link.key for link in each if link.key} for each in (waiter.links, links))
        for step in before - after:
            _discard(self._dependents, step, waiter.info.key)
        for step in after - before:
            self._dependents[step].add(waiter.info.key)
        waiter.links = links
        self._affected |= before ^ after

    def _find_cycles(self, stale: set[str]) -> set[str]:
        """Returns the keys of all whose cycle may have changed. Only one through a stale workload can have."""
        broken: set[str] = set()
        for key in stale:
            for member in self._cycles[key].keys if key in self._cycles else ():
                self._cycles.pop(member, None)
                broken.add(member)
        for group in cycles.through(
            stale | broken, self._waits_for, lambda key: self._dependents.get(key, ())
        ):
            words = rules.cycle_in_words(self._infos[key].binding.resource.name for key in group)
            cycle = Cycle(frozenset(group), words)
            self._cycles.update(dict.fromkeys(group, cycle))
            broken.update(group)
        return broken

    def _waits_for(self, key: str) -> list[str]:
        waiter = self._waiters.get(key)
        links = waiter.links if waiter and waiter.unstarted else ()
        return [link.key for link in links if link.key and link.state != StepState.SUCCEEDED]

    def _publish(self, key: str) -> None:
        standings, waiter = self._context.dependencies, self._waiters.get(key)
        before = standings.pop(key, None)
        if waiter and (cycle := self._cycles.get(key)):
            links = (k._replace(state=StepState.CYCLE) if k.key in cycle.keys else k for k in waiter.links)
            standings[key] = Standing(tuple(links), cycle.words)
        elif waiter:
            standings[key] = Standing(waiter.links)
        if standings.get(key) != before:
            self._affected.add(key)

    def _forget_departures(self) -> None:
        order, limit = self._departure_order, self._clock.monotonic() - DEPARTED_SECONDS
        while order and self._departed[order[0]][0].at < limit:
            self._departed[name := order.popleft()].popleft()
            if not self._departed[name]:
                del self._departed[name]


def _name(binding: Binding) -> Name:
    return binding.namespace, binding.resource.name


def _discard(index: dict[Any, set[str]], entry: object, key: str) -> bool:
    """Says whether that was the entry's last key."""
    index[entry].discard(key)
    if empty := not index[entry]:
        del index[entry]
    return empty
