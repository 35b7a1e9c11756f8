"""The labels, annotations and fixed names that are part of the public interface."""

QUEUE = "karmada-queues/queue"
PRIORITY = "karmada-queues/priority"
RELEASED_AT = "karmada-queues/released-at"
CANCELLED_AT = "karmada-queues/cancelled-at"
ASLEEP = "karmada-queues/asleep"
LOWERED = "karmada-queues/lowered"
EDIT_HELD = "karmada-queues/edit-held"
HOLD_EDITS = "karmada-queues/hold-edits"
# Stands in `suspension.dispatchingOnClusters` while the gate holds an edit. No cluster can have this name.
EDIT_HELD_CLUSTER = "karmada-queues.edit-held"
SCALE_UPS = "karmada-queues/scale-ups"
HOLD = "karmada-queues/hold"
GATES = "karmada-queues/gates"
AFTER = "karmada-queues/after"
EXPECTED_RUNTIME = "karmada-queues/expected-runtime"
MAX_RUNTIME = "karmada-queues/max-runtime"
PREEMPTIBLE = "karmada-queues/preemptible"
MIN_REPLICAS = "karmada-queues/min-replicas"
SHRUNK = "karmada-queues/shrunk"
STEERED = "karmada-queues/steered"
STOPPED = "karmada-queues/stopped"
# On a workload whose own suspend field we have set.
SUSPENDED = "karmada-queues/suspended"

# The gate's paths, which its registration names.
GATE_GROWTH = "/hold/growth"
GATE_EVERYTHING = "/hold/everything"
GATE_EDIT = "/hold/edit"
GATE_RAISE = "/hold/raise"
GATE_PLACEMENT = "/hold/placement"
GATE_STEERING = "/keep/steering"
GATE_KEEP = "/keep"
GATE_PROBE = "/probe/"

DEFAULT_QUEUE = "default"
# Stands in for the namespace of a ClusterResourceBinding. No real namespace can have this name.
CLUSTER_SCOPE = "-"


def key_of(namespace: str, name: str) -> str:
    """What identifies a binding everywhere in the product."""
    return f"{namespace}/{name}"


def printable(text: object, limit: int = 253) -> str:
    """A tenant's text, cut to length and free of control characters, which PostgreSQL and logs dislike."""
    cut = str(text)[:limit]
    return cut if cut.isprintable() else "".join(c if c.isprintable() else " " for c in cut)
