"""The columns of each table, and the order of the tree of queues."""

from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter

from queues.kubectl import words
from queues.kubectl.api import Json
from queues.kubectl.printing import Columns

# Their cells change by the clock alone, which is no news to a watch.
TICKING = ("AGE", "START")
# Laid over the last that a watch saw of something that has gone.
DELETED = {
    "state": "deleted",
    "outcome": "",
    "reason": "",
    "message": "",
    "eta": None,
    "queue_position": None,
}
_RANKS = {"pending": 0, "zero": 2, "finished": 3}


def _ready(workload: Json) -> str:
    has_pods = workload["placed_replicas"] and workload["state"] not in ("finished", "deleted")
    if workload["ready_replicas"] is None or not has_pods:
        return ""
    # Each cluster of a Duplicated workload runs its whole count.
    return f"{workload['ready_replicas']}/{max(workload['replicas'], workload['placed_replicas'])}"


def _status(queue: Json) -> str:
    held = "held" if queue["held"] else "held-above" if queue["held_above"] else "open"
    return str(queue.get("state", held))


NAMESPACE: Columns = {"NAMESPACE": itemgetter("namespace")}
LABELS: Columns = {"LABELS": lambda row: ",".join(map("=".join, row["labels"].items()))}
WORKLOADS: Columns = {
    "NAME": lambda row: f"{row['kind'].lower()}/{row['name']}",
    "QUEUE": itemgetter("queue"),
    "STATE": lambda row: row["outcome"] or row["state"],
    "REASON": lambda row: row["reason"] or ("NotStarted" if "NotStarted" in row["flags"] else ""),
    "READY": _ready,
    "PLACE": itemgetter("queue_position"),
    "START": lambda row: words.start(row["eta"]),
    "AGE": lambda row: words.age(row["created"]),
}
WORKLOADS_WIDE: Columns = {
    "PRIORITY": itemgetter("priority"),
    "SIZE": lambda row: words.amounts(row["demand"]),
    "CLUSTERS": lambda row: ",".join(cluster["name"] for cluster in row["clusters"]),
    "FLAGS": lambda row: ",".join(row["flags"]),
    "MESSAGE": itemgetter("message"),
}
QUEUES: Columns = {
    "NAME": lambda row: row.get("branch", "") + row["name"],
    "STATUS": _status,
    "PRIORITY": itemgetter("priority"),
    "PENDING": itemgetter("pending"),
    "RUNNING": itemgetter("running"),
    "USED/CAPACITY": lambda row: words.use(row["used"] | _by_pool(row), row["capacity"]),
}
QUEUES_WIDE: Columns = {
    "GUARANTEE": lambda row: words.amounts(row["effective_guarantee"]),
    "BORROWED": lambda row: words.amounts(row["borrowed"]),
    "WANTED": lambda row: words.amounts(row["wanted"]),
    "POOLS": lambda row: ",".join(row["pools"]),
    "NAMESPACES": lambda row: ",".join(row["namespaces"]),
}
POOLS: Columns = {
    "NAME": itemgetter("name"),
    "CLUSTERS": lambda row: row.get("state", len(row["clusters"])),
    "USED/USABLE": lambda row: words.use(
        row["used"], {k: v for k, v in row["usable"].items() if k != "pods"}
    ),
    "WANTED": lambda row: words.amounts(row["wanted"]),
}
POOLS_WIDE: Columns = {"MEMBERS": lambda row: ",".join(row["clusters"]), "SELECTOR": itemgetter("selector")}


def _by_pool(queue: Json) -> dict[str, str]:
    """Its use under the names that a capacity gives to a resource in a pool."""
    pools = queue["used_by_pool"].items()
    return {
        name: amount
        for pool, used in pools
        for resource, amount in used.items()
        if (name := f"{resource}@{pool}") in queue["capacity"]
    }


def by_state(workloads: list[Json]) -> list[Json]:
    """What waits comes first and what has finished last, and otherwise the order is kept."""
    return sorted(workloads, key=lambda row: _RANKS.get(row["state"], 1))


def as_tree(queues: list[Json]) -> list[Json]:
    """Each parent and then those below it, with the lines that lead to each as its `branch`."""
    names, children = {queue["name"] for queue in queues}, defaultdict(list)
    for queue in sorted(queues, key=lambda queue: (-queue["priority"], queue["name"])):
        children[queue["parent"] if queue["parent"] in names else None].append(queue)

    def below(parent: str, indent: str) -> Iterator[Json]:
        for queue in children[parent]:
            is_last = queue is children[parent][-1]
            yield queue | {"branch": indent + ("└─" if is_last else "├─")}
            yield from below(queue["name"], indent + ("  " if is_last else "│ "))

    return [each for root in children[None] for each in (root, *below(root["name"], ""))]
