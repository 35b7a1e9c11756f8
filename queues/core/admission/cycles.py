"""Finding the workloads that wait for each other. Nothing recurses, as a chain of steps can be long."""

from collections.abc import Callable, Iterable, Iterator

# From a key to its neighbours.
Edges = Callable[[str], Iterable[str]]


def through(keys: Iterable[str], steps: Edges, dependents: Edges) -> Iterator[list[str]]:
    """Each group that waits for each other and has one of `keys`, and perhaps others nearby.

    A key's group lies both before it and after it, so only the smaller side is searched. A chain that grows at
    either end is thus never walked whole.
    """
    done: set[str] = set()
    for key in keys:
        if key not in done:
            side = _smaller_side(key, steps, dependents, done)
            done |= side
            yield from among({each: [step for step in steps(each) if step in side] for each in side})


def _smaller_side(key: str, steps: Edges, dependents: Edges, done: set[str]) -> set[str]:
    sides = {key}, {key}
    walks = [_walk(key, edges, side, done) for edges, side in zip((steps, dependents), sides, strict=True)]
    while True:
        for walk, side in zip(walks, sides, strict=True):
            if next(walk, None) is None:
                return side


def _walk(key: str, edges: Edges, found: set[str], done: set[str]) -> Iterator[str]:
    """Add to `found` all that `key` reaches without passing through `done`, pausing at each edge."""
    frontier = [key]
    while frontier:
        for other in edges(frontier.pop()):
            if other not in found and other not in done:
                found.add(other)
                frontier.append(other)
            yield other


def among(graph: dict[str, list[str]]) -> Iterator[list[str]]:
    """Every group in a whole graph: its strongly connected components with a cycle, by the path-based method."""
    # By key: its index in `open_keys`, or None once its group is known.
    places: dict[str, int | None] = {}
    open_keys: list[str] = []
    group_starts: list[int] = []
    path: list[tuple[str, Iterator[str]]] = [("", iter(graph))]
    while path:
        key, rest = path[-1]
        step = next(rest, None)
        if step is None:
            path.pop()
            if path and group_starts[-1] == places[key]:
                start = group_starts.pop()
                group, open_keys[start:] = open_keys[start:], []
                places.update(dict.fromkeys(group))
                if len(group) > 1 or key in graph[key]:
                    yield group
        elif step not in places:
            places[step] = len(open_keys)
            group_starts.append(len(open_keys))
            open_keys.append(step)
            path.append((step, iter(graph[step])))
        elif (place := places[step]) is not None:
            while group_starts[-1] > place:
                group_starts.pop()
