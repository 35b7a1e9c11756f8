"""The panel on a workload's page that links to its steps, and to the work that waits for it."""

from typing import Any

from queues.core.admission.dependencies import StepState
from queues.models import Workload
from queues.services.access import Actor
from queues.services.queries import dependencies

# The words and the tone of each state. An unfinished step that the reader may see shows its own state instead.
STATES: dict[str, tuple[str, str]] = {
    StepState.SUCCEEDED: ("succeeded", "good"),
    StepState.FAILED: ("failed", "bad"),
    StepState.UNFINISHED: ("unfinished", ""),
    StepState.MISSING: ("does not exist", "warn"),
    StepState.NEVER_ENDS: ("never ends", "bad"),
    StepState.CYCLE: ("in a cycle", "bad"),
    StepState.INVALID: ("invalid", "bad"),
}


def panel(actor: Actor, workload: Workload) -> dict[str, Any] | None:
    chain = dependencies.describe(actor, [workload])[workload.key]
    if not (chain.after or chain.dependents):
        return None
    rows = actor.workloads().in_bulk([*chain.dependents, *(step.workload for step in chain.after)])
    dependents = [rows[key] for key in chain.dependents if key in rows]
    return {
        "after": [(step, rows.get(step.workload), *STATES[step.state]) for step in chain.after],
        "dependents": dependents,
        "more": chain.dependent_count - len(chain.dependents),
    }
