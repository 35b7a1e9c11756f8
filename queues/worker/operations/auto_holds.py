"""Holding work that was stopped at its time limit or has used up its attempts, until a person resumes it."""

from queues.core.admission.decision import Action
from queues.models import Hold
from queues.services import holds
from queues.services.access import WORKER
from queues.worker.lease import Term
from queues.worker.state.workloads import WorkloadCache


def place_holds(workloads: WorkloadCache, term: Term) -> None:
    """One transaction stores the hold and the fact that it was placed, so that a resume is never undone."""
    for info in list(workloads.needing(Action.HOLD)):
        reason, record = info.evaluation.decision.pending_reason, info.record
        run = record.run._replace(stop_held=True, failed_starts=0, retry_at=None)
        with term.transaction(workloads.scheduler.round):
            why = reason.detail if reason else ""
            holds.hold(
                actor=WORKER,
                scope=Hold.Scope.WORKLOAD,
                target=info.binding.workload_uid,
                why=why,
                replace=True,
            )
            workloads.set_record(info, record._replace(run=run), urgent=True)
            workloads.records.write()
        workloads.mark_changed(info)
