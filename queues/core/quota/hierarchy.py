"""What makes a set of queues a valid tree, and walking one by its names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from queues.core.names import DEFAULT_QUEUE
from queues.core.quota import resources
from queues.core.quota.pools import pool_of
from queues.core.quota.quantities import resource_of, to_text
from queues.core.quota.queues import Queue
from queues.core.quota.resources import Resources

# A queue directly below the federation is at depth 1.
MAX_DEPTH = 8
MOST_NAMED = 10

# A queue's name, which is empty for the federation, and one of its fields.
Setting = tuple[str, str]
# Each queue's parent, by name.
Parents = Mapping[str, str | None]


class Problem(NamedTuple):
    text: str
    # All that bear on it, the likeliest to be at fault first. They cover every queue that the text names.
    settings: tuple[Setting, ...]
    # The name that was given as a parent, if no queue has it.
    missing: str = ""


def problems(
    queues: Iterable[Queue],
    federation_capacity: Resources,
    workloads: Mapping[str, int] = MappingProxyType({}),
) -> Iterator[Problem]:
    """All that is wrong with these queues as a tree.

    `federation_capacity` is what was typed in, not what the clusters offer. `workloads` counts each queue's.
    """
    by_name = {queue.name: queue for queue in queues}
    children: dict[str, list[Queue]] = defaultdict(list)
    for name, queue in sorted(by_name.items()):
        if queue.parent and queue.parent not in by_name:
            text = f"There is no queue named {queue.parent}, the parent of {name}."
            yield Problem(text, ((name, "parent"),), queue.parent)
        children[queue.parent if queue.parent and queue.parent in by_name else ""].append(queue)
    parents = {name: queue.parent for name, queue in by_name.items()}
    yield from _cycles(parents)
    for name in sorted(children.keys() - {""}):
        yield from _work_in_parent(by_name[name], children[name], workloads.get(name, 0))
    levels = [children[""]]
    while len(levels) <= MAX_DEPTH:
        levels.append([child for queue in levels[-1] for child in children[queue.name]])
    for queue in levels.pop():
        path = lineage(parents, queue.name)[: MAX_DEPTH + 1]
        text = f"A tree can be {MAX_DEPTH} queues deep, and this is {len(path)}: {' > '.join(path[::-1])}."
        yield Problem(text, tuple((name, "parent") for name in path))
    yield from _no_pool_left(levels[0], children)
    bottom_up = [queue for level in reversed(levels) for queue in level]
    yield from _guarantees([*bottom_up, Queue("", capacity=federation_capacity)], children)


def lineage(parents: Parents, name: str) -> list[str]:
    """The queue and then its ancestors."""
    found = {name: None}
    while (parent := parents.get(name)) and parent not in found:
        found[name := parent] = None
    return list(found)


def covered(parents: Parents, names: Iterable[str]) -> frozenset[str]:
    """These queues and all below them."""
    children = defaultdict(list)
    for name, parent in parents.items():
        children[parent].append(name)
    found = list(names)
    for name in found:
        found += children.pop(name, ())
    return frozenset(found)


def allowed_pools(path: Iterable[Queue]) -> tuple[str, ...]:
    """For a queue and then its ancestors: the nearest list of pools, less those that a list above it lacks."""
    lists = [queue.pools for queue in path if queue.pools]
    return tuple(pool for pool in lists[0] if all(pool in each for each in lists)) if lists else ()


def takes_no_work(parent: str) -> str:
    return f"{parent} is a parent, and holds no work. Name a queue below it."


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    if len(names) > MOST_NAMED:
        return f"{', '.join(names[:MOST_NAMED])} and {len(names) - MOST_NAMED:,} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _cycles(parents: Parents) -> Iterator[Problem]:
    seen: set[str] = set()
    for start in sorted(parents):
        walk: list[str] = []
        name: str | None = start
        while name and name not in seen:
            seen.add(name)
            walk.append(name)
            name = parents.get(name)
        if name in walk:
            cycle = walk[walk.index(name) :]
            links = listed([f"{each} is below {parents[each]}" for each in cycle])
            text = f"That makes a cycle: {links}." if cycle[1:] else f"{name} cannot be its own parent."
            yield Problem(text, tuple((each, "parent") for each in cycle))


def _work_in_parent(parent: Queue, children: list[Queue], workloads: int) -> Iterator[Problem]:
    name, links = parent.name, tuple((child.name, "parent") for child in children)
    refused = f"{name} cannot be the parent of {listed([child.name for child in children])}"
    settings = (*links, (name, "namespaces"))
    if name == DEFAULT_QUEUE:
        yield Problem(
            f"{refused}: it takes the work that no other queue does, and a parent holds none.", settings
        )
    elif parent.namespaces:
        text = f"{refused} and list namespaces ({listed(parent.namespaces)}), as a parent holds no work."
        yield Problem(f"{text} List them in a queue below it.", settings)
    elif workloads:
        count = f"{workloads:,} workload{'s' * (workloads != 1)}"
        yield Problem(
            f"{refused} while it has {count}, as a parent holds no work. Move its work first.", settings
        )


def _no_pool_left(
    queues: list[Queue], children: Mapping[str, list[Queue]], above: tuple[Queue, ...] = ()
) -> Iterator[Problem]:
    """A queue may use only the pools that every list on its path has, so those lists must share one."""
    for queue in queues if len(above) < MAX_DEPTH else ():
        path = (queue, *above)
        listing = [each for each in path if each.pools]
        if listing and not allowed_pools(path):
            lists = listed([f"{each.name} ({', '.join(each.pools)})" for each in listing])
            yield Problem(
                f"{queue.name} could use no pool: the pools of {lists} have none in common.",
                (*((each.name, "pools") for each in listing), *((each.name, "parent") for each in path)),
            )
        else:
            yield from _no_pool_left(children.get(queue.name, []), children, path)


class _Promise(NamedTuple):
    """One queue's guarantee of a resource, and the queues by way of which it counts against an ancestor."""

    amount: int
    path: tuple[str, ...]
    # Set where a guarantee in this pool is counted against the plain resource.
    pool: str = ""


def _guarantees(bottom_up: list[Queue], children: Mapping[str, list[Queue]]) -> Iterator[Problem]:
    """In a resource that a parent's guarantee does not name, its children's count against what is above it."""
    passed_up: dict[str, dict[str, list[_Promise]]] = {}
    for queue in bottom_up:
        name, guarantee, capacity = queue.name, queue.guarantee, queue.capacity
        for resource in resources.short_of(guarantee, capacity):
            promise = _Promise(guarantee[resource], (name,))
            yield _too_much(resource, [promise], (name, "capacity"), capacity[resource])
        below: dict[str, list[_Promise]] = defaultdict(list)
        for child in children.get(name, ()):
            for resource, promises in passed_up.pop(child.name, {}).items():
                below[resource] += promises
        sums = {resource: _sum(promises) for resource, promises in below.items()}
        limits = {**capacity, **guarantee}
        for resource in resources.short_of(sums, limits):
            limit = (name, "guarantee" if resource in guarantee else "capacity")
            yield _too_much(resource, below[resource], limit, limits[resource])
        passed_up[name] = {
            **{
                key: [each._replace(path=(*each.path, name)) for each in found]
                for key, found in below.items()
            },
            **{key: [_Promise(amount, (name,))] for key, amount in guarantee.items()},
        }
        for resource, promises in _over_all_pools(passed_up[name]).items():
            plain = _sum(passed_up[name].get(resource, []))
            if _sum(promises) > plain:
                passed_up[name][resource] = promises
                if resource in capacity and plain <= capacity[resource] < _sum(promises):
                    yield _too_much(resource, promises, (name, "capacity"), capacity[resource])


def _over_all_pools(promised: Mapping[str, list[_Promise]]) -> dict[str, list[_Promise]]:
    """By plain resource. Work in a pool also counts as that, so a guarantee in a pool needs its room too."""
    found: dict[str, list[_Promise]] = defaultdict(list)
    for name, promises in promised.items():
        if pool := pool_of(name):
            found[resource_of(name)] += [each._replace(pool=pool) for each in promises]
    return found


def _sum(promises: Iterable[_Promise]) -> int:
    return sum(each.amount for each in promises)


def _too_much(resource: str, promises: list[_Promise], limit: Setting, most: int) -> Problem:
    promises = sorted((each for each in promises if each.amount), key=lambda each: -each.amount)
    named = listed(
        [
            f"{path[0]} ({to_text(resource, amount)}{pool and f' in {pool}'})"
            for amount, path, pool in promises
        ]
    )
    total = to_text(resource, _sum(promises))
    subject = f"guarantees of {named} come to {total}," if promises[1:] else f"guarantee of {named} is"
    owner, field = limit
    bound = f"the {field} of {owner or 'the federation'} ({to_text(resource, most)})"
    way = [name for each in promises for name in each.path]
    settings = (
        *((each.path[0], "guarantee") for each in promises),
        limit,
        *((name, "parent") for name in way),
        # Taking a resource out of a parent's guarantee changes what its children's are compared with.
        *((name, "guarantee") for name in (*way, owner)),
    )
    return Problem(f"{resource}: the {subject} more than {bound}.", tuple(dict.fromkeys(settings)))
