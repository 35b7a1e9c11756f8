"""Acting on the preemptor's proposals: a claim goes into the job's record, and an order to stop into each victim's.

Both are committed before any patch is sent, so that a new leader carries on with the same victims for the same job.
"""

from queues.core.admission import messages
from queues.core.admission.reasons import Flag
from queues.core.quota import resources
from queues.core.scheduler.preemption import Preemption, Preemptor
from queues.core.scheduler.victims import Victim
from queues.core.stopping.history import Happening
from queues.core.stopping.run import Run
from queues.worker.state.info import WorkloadInfo
from queues.worker.state.workloads import WorkloadCache
from queues.worker.status.audit_log import AuditLog

# So that one pass is short, however many jobs may preempt.
MOST_PER_PASS = 20
# After this many failed patches, a victim counts as having refused.
MOST_FAILURES = 3


class Preemptions:
    def __init__(self, workloads: WorkloadCache, audit_log: AuditLog) -> None:
        self._workloads, self._audit_log = workloads, audit_log
        self._preemptor = Preemptor(workloads.scheduler)
        # The keys of the victims whose stop has not yet reached Karmada.
        self._ordered: set[str] = set()

    def take_over(self) -> None:
        self._ordered = {info.key for info in self._workloads if info.record.run.preempt_why}

    def plan(self) -> None:
        workloads = self._workloads
        if workloads.context.observe_only:
            return
        for _ in range(MOST_PER_PASS):
            self._withdraw_orders()
            if not (preemption := self._preemptor.propose(workloads.clock.now())):
                return
            self._carry_out(preemption)
        self._withdraw_orders()

    def _carry_out(self, preemption: Preemption) -> None:
        info = self._workloads[preemption.key]
        self._update(info, info.record.run._replace(claim=dict(preemption.claim) or None))
        for victim in preemption.victims:
            self._order(victim, preemption)
        if preemption.victims:
            count, freed = len(preemption.victims), resources.total(each.frees for each in preemption.victims)
            text = f"{messages.amounts(freed)} from {count} workload{'s' * (count > 1)}"
            self._audit_log.interrupted(info, Happening("preempting", text))

    def _order(self, victim: Victim, preemption: Preemption) -> None:
        info, charge = self._workloads[victim.key], self._workloads.scheduler.charges[victim.key]
        keep = (
            0
            if victim.sheds is None
            else charge.amount["pods"] // charge.traits.replica["pods"] - victim.sheds
        )
        why = (
            "a job of higher priority in its queue needed the room"
            if charge.queue == preemption.queue
            else f"the queue {preemption.queue} took back room that was lent"
        )
        run = info.record.run._replace(
            preempt_why=why, preempt_keep=keep, preempted_by=preemption.key, preempted_for=preemption.queue
        )
        self._ordered.add(info.key)
        self._update(info, run)

    def _withdraw_orders(self) -> None:
        """Nothing is stopped for a job that no longer needs it, and a victim that cannot be stopped is replaced."""
        workloads, scheduler = self._workloads, self._workloads.scheduler
        for key in sorted(self._ordered):
            info = workloads.get(key)
            if not (info and (run := info.record.run).preempt_why):
                self._ordered.remove(key)
            elif Flag.CANNOT_STOP in info.evaluation.flags or _keeps_failing(info):
                workloads.clear_backoff(info)
                self._update(info, run._replace(preempt_why="", refused_at=workloads.clock.now()))
            elif not (run.preempted_by in scheduler.claims or run.preempted_by in scheduler.passed):
                self._update(info, run._replace(preempt_why=""))

    def _update(self, info: WorkloadInfo, run: Run) -> None:
        self._workloads.set_record(info, info.record._replace(run=run), urgent=True)
        self._workloads.evaluate_now(info)


def _keeps_failing(info: WorkloadInfo) -> bool:
    return bool(info.backoff and info.backoff.refusal and info.backoff.failures >= MOST_FAILURES)
