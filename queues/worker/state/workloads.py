"""Every binding that there is, with its evaluation, kept in step with the scheduler."""

import heapq
import time
from collections.abc import Callable

from queues import models
from queues.config import Config
from queues.core.admission import transitions
from queues.core.admission.context import EvaluationContext
from queues.core.admission.evaluation import Action, evaluate
from queues.core.admission.reasons import PendingReason, Reason, State
from queues.core.admission.record import NO_TICKET, Ticket
from queues.core.names import CLUSTER_SCOPE
from queues.core.objects.binding import Binding
from queues.core.quota import resources
from queues.core.quota.queues import Charge
from queues.core.scheduler.jobs import Job
from queues.core.scheduler.scheduler import Scheduler
from queues.karmada.reflector import Listed
from queues.worker.state.info import Backoff, WorkloadInfo

# Keys, in the order that they were added.
Keys = dict[str, None]


class WorkloadCache:
    def __init__(self, scheduler: Scheduler, config: Config) -> None:
        self.scheduler = scheduler
        self.context = EvaluationContext(
            observe_only=config.observe_only,
            holds_scale_ups=config.gate.scale_ups,
            parks=config.park_empty_workloads,
        )
        self.entries: dict[str, WorkloadInfo] = {}
        self.is_open = False
        # To be judged again.
        self.changed: Keys = {}
        # By what is to be done with them. Those that queue in the ordinary way are on the scheduler.
        self.due: dict[Action, Keys] = {
            action: {} for action in (Action.WAIT, Action.QUEUE_FIRST, Action.RELEASE, Action.PARK)
        }
        # Not yet in the database: the rows of these keys, and these tickets by uid.
        self.unwritten: Keys = {}
        self.unstored: dict[str, Ticket] = {}
        # Clusters that suspended bindings are placed on, and that the last list does not have.
        self.strange_clusters: set[str] = set()
        self._timers: list[tuple[float, str]] = []
        self._last_stamp = 0.0

    def stamp(self) -> float:
        """The time of day, never the same twice, so that it gives an order."""
        self._last_stamp = max(round(time.time(), 6), round(self._last_stamp + 2e-6, 6))
        return self._last_stamp

    # Hearing from Karmada.

    def hear(self, binding: Binding, *, may_be_new: bool = True) -> None:
        """From the watch, or from the reply to a request. The two race, and the older must not undo the newer."""
        entry = self.entries.get(binding.key)
        if int(binding.version) > int(entry.binding.version) if entry else may_be_new:
            self._update(entry, binding, watched=True)

    def hear_list(self, listed: Listed[Binding], *, cluster_scoped: bool) -> None:
        for key, binding in listed.items.items():
            entry = self.entries.get(key)
            # A list that began after we last heard is right even if its versions are lower, as after a restore.
            newer = (
                not entry or entry.heard < listed.started or int(binding.version) > int(entry.binding.version)
            )
            if newer and not (entry and entry.binding == binding):
                self._update(entry, binding, watched=False)
        for key in self.entries.keys() - listed.items.keys() - listed.skipped:
            if (self.entries[key].binding.namespace == CLUSTER_SCOPE) == cluster_scoped:
                self.forget(key)

    def forget(self, key: str) -> None:
        if entry := self.entries.pop(key, None):
            self.set_ticket(entry, NO_TICKET)
            self.changed.pop(key, None)
            self._take_off(key)
            self.scheduler.remove(key)
            self.scheduler.charge(key, None)
            self.unwritten[key] = None

    def _update(self, entry: WorkloadInfo | None, binding: Binding, *, watched: bool) -> None:
        if entry is None or entry.binding.uid != binding.uid:
            self.forget(binding.key)
            entry = WorkloadInfo(binding.key, binding, time.monotonic(), watched)
            self.entries[entry.key] = entry
        else:
            if binding.generation != entry.binding.generation:
                entry.setback = None
            if self.is_open:
                self.set_ticket(
                    entry, transitions.after_change(entry.ticket, entry.binding.replicas, binding)
                )
            entry.binding, entry.heard, entry.watched = binding, time.monotonic(), watched
        self.changed[entry.key] = None

    def open(self) -> None:
        """Match the first full list with what the last leader stored."""
        stored = {row.uid: row.as_core() for row in models.Ticket.objects.iterator()}
        last_seen = models.Workload.objects.filter(replicas__gt=0).values_list("binding_uid", "replicas")
        counts = dict(last_seen.iterator())
        for entry in self.entries.values():
            entry.ticket = stored.pop(entry.binding.uid, NO_TICKET)
            self.set_ticket(
                entry, transitions.after_change(entry.ticket, counts.get(entry.binding.uid, 0), entry.binding)
            )
        self.unstored.update(dict.fromkeys(stored, NO_TICKET))
        self.is_open = True

    # Judging.

    def reconsider(self, affected: Callable[[WorkloadInfo], object]) -> None:
        """For changes outside the bindings, which are rare enough to afford a scan."""
        self.changed.update((key, None) for key, entry in self.entries.items() if affected(entry))

    def set_back(self, entry: WorkloadInfo, refusal: str = "") -> None:
        entry.setback = entry.setback or Backoff()
        entry.setback.note(time.monotonic(), refusal)
        heapq.heappush(self._timers, (entry.setback.until, entry.key))
        self.changed[entry.key] = None

    def wake_due(self) -> None:
        while self._timers and self._timers[0][0] <= time.monotonic():
            if (key := heapq.heappop(self._timers)[1]) in self.entries:
                self.changed[key] = None

    def judge_changed(self) -> None:
        changed, self.changed = self.changed, {}
        for key in changed:
            entry = self.entries[key]
            binding, before = entry.binding, entry.evaluation
            entry.evaluation = evaluate(binding, entry.template, entry.ticket, self.context)
            if binding.unreadable and before.account.charged:
                # What it ran is still running, so keep the last charge that could be read.
                entry.evaluation = entry.evaluation._replace(account=before.account._replace(wants={}))
            self.set_ticket(
                entry,
                transitions.after_evaluation(
                    entry.ticket, binding, entry.evaluation, self.stamp, entry.watched
                ),
            )
            self.place(entry)
            if binding.suspended and self.context.members and entry.evaluation.account.wants:
                known = self.context.members.by_name
                self.strange_clusters.update(t.cluster for t in binding.targets if t.cluster not in known)

    def set_ticket(self, entry: WorkloadInfo, ticket: Ticket) -> None:
        if ticket != entry.ticket:
            entry.ticket = self.unstored[entry.binding.uid] = ticket

    def place(self, entry: WorkloadInfo) -> None:
        """Put the entry where its evaluation and its ticket say that it belongs."""
        key, evaluation, ticket = entry.key, entry.evaluation, entry.ticket
        action = evaluation.decision.action
        if ticket.reservation or self._refusal(entry):
            action = Action.NONE
        self._take_off(key, unless=action)
        if action in self.due:
            self.due[action][key] = None
        if action in (Action.QUEUE, Action.QUEUE_FIRST):
            account, since = evaluation.account, ticket.waiting_since or 0
            self.scheduler.put(
                Job(
                    key,
                    evaluation.queue,
                    account.wants,
                    account.demand,
                    evaluation.priority,
                    since,
                    evaluation.service,
                    ticket.turn,
                )
            )
        else:
            self.scheduler.remove(key)
        self.scheduler.charge(key, self._charge(entry))
        self.unwritten[key] = None

    def collect_turns(self) -> list[WorkloadInfo]:
        """Copy the turns that the scheduler has handed out to their tickets."""
        turns, self.scheduler.new_turns = self.scheduler.new_turns, {}
        given = [self.entries[key] for key in turns if key in self.entries]
        for entry in given:
            if entry.ticket.waiting_since is not None:
                self.set_ticket(entry, entry.ticket._replace(turn=turns[entry.key]))
        return given

    def pending_reason(self, entry: WorkloadInfo) -> PendingReason | None:
        """Why it waits, as of the scheduler's last `explain`."""
        if entry.key in self.scheduler.jobs:
            return self.scheduler.pending_reason(entry.key)
        decision = entry.evaluation.decision
        if entry.evaluation.state != State.PENDING or (
            decision.pending_reason and not entry.ticket.reservation
        ):
            return decision.pending_reason
        refusal = entry.setback.refusal if entry.setback else ""
        return PendingReason(Reason.RELEASE_REFUSED, refusal) if refusal else PendingReason(Reason.RELEASING)

    def _refusal(self, entry: WorkloadInfo) -> str:
        return entry.setback.refusal if entry.setback and entry.setback.until > time.monotonic() else ""

    def _take_off(self, key: str, unless: Action | None = None) -> None:
        for action, keys in self.due.items():
            if action != unless:
                keys.pop(key, None)

    def _charge(self, entry: WorkloadInfo) -> Charge | None:
        evaluation, reservation = entry.evaluation, entry.ticket.reservation
        amount = evaluation.account.charged
        if reservation and reservation.wants:
            return Charge(reservation.queue, resources.larger(amount, reservation.amount), evaluation.service)
        until = transitions.may_still_be_placed_until(entry.ticket, entry.binding, evaluation.account)
        if until and (left := until - time.time()) > 0:
            heapq.heappush(self._timers, (time.monotonic() + left, entry.key))
            return Charge(entry.binding.released_to, resources.larger(amount, entry.ticket.granted))
        return (
            Charge(evaluation.queue, amount, evaluation.service or bool(evaluation.account.wants))
            if amount
            else None
        )
