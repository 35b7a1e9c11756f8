"""The queues and pools of the run. Every pod asks for one CPU, so each figure is a number of pods."""

FEDERATION = "the federation"
# A Job that is divided over the two western clusters can be stopped only by its suspend field.
POOLS = {"member1": "east", "member2": "west", "member3": "west"}
# Each leaf has the namespace of its name.
LEAVES = {
    "large": {"parent": "dept", "priority": 6, "pools": ["east", "west"]},
    "medium": {"parent": "dept", "priority": 5, "pools": ["west", "east"], "preempt_lower_priority": True},
    "small": {"priority": 4, "pools": ["west", "east"]},
}
CAPACITIES = {
    "large": {"cpu": 6, "cpu@east": 3},
    "medium": {"cpu": 5},
    "small": {"cpu": 4},
    "dept": {"cpu": 8},
    FEDERATION: {"cpu": 11, "cpu@east": 6, "cpu@west": 7},
}
# The department's two queues have this in turns.
GUARANTEE = {"cpu": 5}


def path(leaf):
    return [name for name in (leaf, LEAVES[leaf].get("parent"), FEDERATION) if name]


def create(stack):
    for pool in sorted(set(POOLS.values())):
        stack.api("POST", "pools/", {"name": pool, "selector": f"region={pool}"})
    stack.api("PATCH", "federation/", {"capacity": CAPACITIES[FEDERATION]})
    stack.queue("dept", capacity=CAPACITIES["dept"], priority=5)
    for name, fields in LEAVES.items():
        stack.queue(name, capacity=CAPACITIES[name], namespaces=[name], backfill_seconds=2, **fields)
    move_guarantee(stack)


def move_guarantee(stack):
    """The queue that loses it is then a borrower, which the other may preempt."""
    had = stack.api.get("queues/large/")["guarantee"]
    loser, winner = ("large", "medium") if had else ("medium", "large")
    stack.api("PATCH", f"queues/{loser}/", {"guarantee": {}})
    stack.api("PATCH", f"queues/{winner}/", {"guarantee": GUARANTEE})
