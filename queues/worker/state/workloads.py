"""Every binding, with its evaluation and its admission record, kept in step with the scheduler."""

import heapq
import logging
from collections.abc import Callable, Iterator
from copy import copy

from django.db import DatabaseError

from queues import models
from queues.clock import Clock
from queues.config import Config
from queues.core.admission import accounting, footprint, transitions
from queues.core.admission.case import is_managed
from queues.core.admission.context import EvaluationContext
from queues.core.admission.decision import Action
from queues.core.admission.evaluation import Evaluation, evaluate
from queues.core.admission.reasons import PendingReason, Reason, State
from queues.core.admission.record import NO_RECORD, AdmissionRecord, Reservation
from queues.core.names import CLUSTER_SCOPE
from queues.core.objects.binding import Binding, as_unreadable
from queues.core.objects.template import BLANK, Template
from queues.core.quota import resources
from queues.core.quota.queues import Charge
from queues.core.scheduler.scheduler import Scheduler
from queues.core.stopping import history
from queues.karmada.reflector import Listed
from queues.worker.state import scheduling
from queues.worker.state.dependencies import Dependencies
from queues.worker.state.info import Backoff, WorkloadInfo
from queues.worker.state.records import RecordStore

log = logging.getLogger(__name__)

# A set of keys that remembers the order in which they were added.
Keys = dict[str, None]
# A new leader dates a change by the present only if it heard of it this recently.
RECENT_SECONDS = 15


class WorkloadCache:
    """Others may read a `WorkloadInfo`, but change it only through the methods here."""

    def __init__(self, scheduler: Scheduler, config: Config, clock: Clock) -> None:
        self.scheduler, self.clock, self.records = scheduler, clock, RecordStore()
        self.context = EvaluationContext(
            observe_only=config.observe_only,
            holds_scale_ups=config.gate.scale_ups,
            parks=config.park_empty_workloads,
            placement_timeout=config.placement_timeout_seconds,
        )
        self.is_open = False
        # What the namespaces that we do not manage have on the clusters.
        self.unmanaged: dict[str, int] = {}
        self._infos: dict[str, WorkloadInfo] = {}
        self.dependencies = Dependencies(self._infos, self.context, clock)
        self._to_evaluate: Keys = {}
        # Until it is open: the workloads whose stored record is not what their evaluation would make of it.
        self._unsettled: Keys = {}
        # Workloads whose row in the database may be out of date.
        self._touched: Keys = {}
        # By the binding's uid: the workloads whose charge may have changed, deleted ones included.
        self._placed: dict[str, WorkloadInfo] = {}
        # By key: each workload as it last was, and when it was deleted, until history has its end.
        self._deleted: dict[str, list[tuple[WorkloadInfo, float]]] = {}
        # Workloads that do not simply wait in the scheduler's line, grouped by what they need.
        self._by_action: dict[Action, Keys] = {a: {} for a in Action if a not in (Action.NONE, Action.QUEUE)}
        self._unknown_clusters: set[str] = set()
        self._happenings: list[tuple[WorkloadInfo, history.Happening]] = []
        # A heap of monotonic times at which a workload must be evaluated again.
        self._timers: list[tuple[float, str]] = []

    # Reading.

    def __iter__(self) -> Iterator[WorkloadInfo]:
        return iter(self._infos.values())

    def __getitem__(self, key: str) -> WorkloadInfo:
        return self._infos[key]

    def get(self, key: str) -> WorkloadInfo | None:
        return self._infos.get(key)

    def changed(self) -> Iterator[WorkloadInfo]:
        return (self._infos[key] for key in self._to_evaluate)

    def needing(self, action: Action) -> Iterator[WorkloadInfo]:
        return (self._infos[key] for key in self._by_action[action])

    def take_touched(self) -> Keys:
        touched, self._touched = self._touched, {}
        return touched

    def take_placed(self) -> dict[str, WorkloadInfo]:
        placed, self._placed = self._placed, {}
        return placed

    def take_happenings(self) -> list[tuple[WorkloadInfo, history.Happening]]:
        happenings, self._happenings = self._happenings, []
        return happenings

    def take_deleted(self, key: str) -> list[tuple[WorkloadInfo, float]]:
        return self._deleted.pop(key, [])

    def take_unknown_clusters(self) -> set[str]:
        """Clusters that suspended bindings are placed on, but that the last list of clusters lacks."""
        unknown, self._unknown_clusters = self._unknown_clusters, set()
        return unknown

    def pending_reason(self, info: WorkloadInfo) -> PendingReason | None:
        """Why it waits, as of the scheduler's last `explain`."""
        if info.key in self.scheduler.jobs:
            return scheduling.as_shown(info, self.scheduler.pending_reason(info.key))
        reason = info.evaluation.decision.pending_reason
        if info.evaluation.state != State.PENDING or (reason and not info.record.reservation):
            return reason
        refusal = info.backoff.refusal if info.backoff else ""
        return PendingReason(Reason.RELEASE_REFUSED, refusal) if refusal else PendingReason(Reason.RELEASING)

    # News from Karmada.

    def update(self, key: str, binding: Binding, *, may_be_new: bool = True) -> None:
        """From the watch, or from the reply to a request. The two race, and the older must not undo the newer."""
        info = self._infos.get(key)
        if int(binding.version) > int(info.binding.version) if info else may_be_new:
            self._store(key, binding, self.clock.monotonic(), watched=True)
        elif info and may_be_new and binding == info.binding:
            # The watch keeps its copy in any case, so the reply's can go.
            info.binding = binding

    def update_all(self, listed: Listed[Binding], *, cluster_scoped: bool) -> None:
        def overtook_list(info: WorkloadInfo, version: int) -> bool:
            # A list that began after we last heard is right even if its versions are lower, as after a restore.
            return info.heard >= listed.started and int(info.binding.version) >= version

        heard = self.clock.monotonic()
        for key, binding in listed.items.items():
            info = self._infos.get(key)
            if not info or not (info.binding == binding or overtook_list(info, int(binding.version))):
                self._store(key, binding, heard, watched=False)
        for info in [self._infos[key] for key in self._infos.keys() - listed.items.keys()]:
            in_scope = (info.binding.namespace == CLUSTER_SCOPE) == cluster_scoped
            if in_scope and not overtook_list(info, listed.version + 1):
                self.delete(info.key, info.binding.uid)

    def delete(self, key: str, uid: str) -> None:
        """A newer binding of the same name has another uid, and stays."""
        if (info := self._infos.get(key)) and info.binding.uid == uid:
            del self._infos[key]
            self.dependencies.on_change(info.binding, None)
            if info.evaluation.state:
                self._deleted.setdefault(key, []).append((copy(info), self.clock.now()))
            self._count_unmanaged(info, None)
            self.set_record(info, NO_RECORD)
            self._to_evaluate.pop(key, None)
            self._unsettled.pop(key, None)
            self._file_under(key, Action.NONE)
            self.scheduler.remove(key)
            self.scheduler.charge(key, None)
            self._placed[uid] = info
            self._touched[key] = None

    def follow_records(self) -> None:
        """Until it is open: take over what the leader has stored."""
        stored = self.records.load()
        for info in self:
            if (record := stored.get(info.binding.uid, NO_RECORD)) is not info.record:
                info.record = record
                # Or the scheduler would keep a turn that the record no longer has.
                self.scheduler.remove(info.key)
                self.mark_changed(info)

    def forget_news(self) -> None:
        """Until it is open: history is the leader's to write. `open` has every row compared."""
        self._touched, self._placed, self._deleted = {}, {}, {}
        self.dependencies.forget_unwritten()

    def open(self) -> None:
        """Match the bindings with what the previous leader stored. Only from now on do records change here."""
        self.follow_records()
        self.forget_news()
        self.is_open, self._touched = True, dict.fromkeys(self._infos)
        self._placed = {info.binding.uid: info for info in self}
        for uid in self.records.hand_over().keys() - self._placed.keys():
            self.records.put(uid, NO_RECORD)
        last_seen = models.Workload.objects.filter(replicas__gt=0).values_list("binding_uid", "replicas")
        at_zero = {info.binding.uid: info for info in self if not info.binding.replicas}
        for uid, replicas in last_seen.iterator() if at_zero else ():
            if info := at_zero.get(uid):
                self.set_record(info, transitions.after_change(info.record, replicas, info.binding))
                self.mark_changed(info)
        # In the order in which they changed, which is the order in which those that are new begin to wait.
        self._to_evaluate, self._unsettled = self._unsettled | self._to_evaluate, {}
        for info in self.changed():
            info.watched &= self.clock.monotonic() - info.heard < RECENT_SECONDS
        self.dependencies.take_over()

    # Changes to one workload.

    def mark_changed(self, info: WorkloadInfo) -> None:
        self._to_evaluate[info.key] = None

    def reconsider(self, affected: Callable[[WorkloadInfo], object]) -> None:
        """For changes outside the bindings, which are rare enough to afford a scan."""
        self._to_evaluate.update((info.key, None) for info in self if affected(info))

    def set_record(self, info: WorkloadInfo, record: AdmissionRecord, *, urgent: bool = False) -> None:
        changed = record != info.record
        if self.is_open:
            # An equal one too, as it shares its parts with the evaluation.
            info.record = record
            if changed:
                self.records.put(info.binding.uid, record, urgent=urgent)
        elif changed:
            self._unsettled[info.key] = None

    def set_reservation(self, info: WorkloadInfo, reservation: Reservation | None) -> None:
        """None gives the room back. That too is urgent, or the next leader would revive the reservation."""
        size = info.evaluation.footprint if reservation else None
        self.set_record(
            info, info.record._replace(reservation=reservation, reserved_footprint=size), urgent=True
        )

    def set_template(self, info: WorkloadInfo, template: Template, version: str | None) -> None:
        """With the version None, it is read again before the next evaluation."""
        info.template, info.template_version = template, version
        self.mark_changed(info)

    def back_off(self, info: WorkloadInfo, refusal: str = "") -> None:
        info.backoff = (info.backoff or Backoff()).after_failure(self.clock.monotonic(), refusal)
        heapq.heappush(self._timers, (info.backoff.until, info.key))
        self.mark_changed(info)

    def show_refusal(self, info: WorkloadInfo, refusal: str) -> None:
        """For a release that keeps failing, but keeps its reservation."""
        info.backoff = Backoff(refusal=refusal)
        self._touched[info.key] = None

    def clear_backoff(self, info: WorkloadInfo) -> None:
        info.backoff = None
        self.mark_changed(info)

    def place(self, info: WorkloadInfo) -> None:
        """Tell the scheduler what the workload now waits for and is charged."""
        key, evaluation, record, backoff = info.key, info.evaluation, info.record, info.backoff
        backing_off = backoff and backoff.refusal and backoff.until > self.clock.monotonic()
        action = Action.NONE if record.reservation or backing_off else evaluation.decision.action
        self._file_under(key, action)
        if action in (Action.QUEUE, Action.QUEUE_FIRST):
            self.scheduler.put(scheduling.job(info))
        else:
            self.scheduler.remove(key)
        self.scheduler.charge(key, self._charge(info))
        self._placed[info.binding.uid] = info
        self._touched[key] = None

    # Steps of the leader's pass.

    def fire_timers(self) -> None:
        while self._timers and self._timers[0][0] <= self.clock.monotonic():
            if info := self._infos.get(heapq.heappop(self._timers)[1]):
                info.recheck_at = None
                self.mark_changed(info)

    def evaluate_changed(self) -> None:
        for info in self.dependencies.resolve(self.changed()):
            self.mark_changed(info)
        changed, self._to_evaluate = list(self.changed()), {}
        self.context.now = self.clock.now()
        for info in changed:
            try:
                self._evaluate(info)
            except DatabaseError:
                raise
            except (
                Exception
            ) as error:  # One binding must not stop the rest. It is tried again when it changes.
                log.exception("Could not evaluate %s", info.key)
                info.binding, info.template = (
                    as_unreadable(info.binding, f"evaluating it raised {error!r}"),
                    BLANK,
                )
                self._evaluate(info)

    def evaluate_now(self, info: WorkloadInfo) -> None:
        """For a change to its record that the rest of this pass must see."""
        self.context.now = self.clock.now()
        self._evaluate(info)

    def record_turns(self) -> None:
        """Copy the turns that the scheduler has handed out to the records."""
        for key, turn in self.scheduler.take_new_turns().items():
            if (info := self._infos.get(key)) and info.record.waiting_since is not None:
                self.set_record(info, info.record._replace(turn=turn), urgent=True)

    def _evaluate(self, info: WorkloadInfo) -> None:
        binding, context = info.binding, self.context
        evaluation = _to_keep(evaluate(binding, info.template, info.record, context), info)
        info.evaluation = _with_last_charge(evaluation, info) if binding.unreadable else evaluation
        run = info.record.run
        seen = transitions.Seen(info.watched, info.seen_new, info.template.replicas, info.template.edition)
        record = transitions.after_evaluation(info.record, binding, info.evaluation, seen, self.clock.stamp)
        if record == info.record:
            self._unsettled.pop(info.key, None)
        self.set_record(info, record)
        if info.record.run != run:
            self._happenings += ((info, each) for each in history.between(run, info.record.run, binding))
        self.place(info)
        self._count_unmanaged(
            info, None if is_managed(binding, context) else _placed_by_karmadas_figure(binding, context)
        )
        if evaluation.recheck_at:
            self._recheck(info, evaluation.recheck_at)
        if binding.suspended and context.members and evaluation.account.wants:
            known = context.members.by_name
            self._unknown_clusters.update(t.cluster for t in binding.targets if t.cluster not in known)

    def _recheck(self, info: WorkloadInfo, at: float) -> None:
        # A long job is evaluated many times before its time limit, and needs only one timer for that.
        if not (info.recheck_at and info.recheck_at <= at):
            info.recheck_at = at
            heapq.heappush(self._timers, (self.clock.monotonic() + at - self.clock.now(), info.key))

    def _count_unmanaged(self, info: WorkloadInfo, amount: resources.Resources | None) -> None:
        if amount != info.unmanaged:
            resources.add_into(self.unmanaged, info.unmanaged or {}, -1)
            resources.add_into(self.unmanaged, amount or {})
            info.unmanaged = amount

    def _store(self, key: str, binding: Binding, heard: float, *, watched: bool) -> None:
        info = self._infos.get(key)
        if info and info.binding.uid == binding.uid:
            if binding.generation != info.binding.generation:
                info.backoff = None
            if self.is_open:
                self.set_record(info, transitions.after_change(info.record, info.binding.replicas, binding))
            self.dependencies.on_change(info.binding, binding)
            info.binding, info.heard, info.watched = binding, heard, watched
        else:
            if info:
                self.delete(info.key, info.binding.uid)
            info = WorkloadInfo(key, binding, heard, watched, binding.never_released)
            info.arrived = info.heard if watched else None
            self._infos[info.key] = info
            self.dependencies.on_change(None, binding)
        self.mark_changed(info)

    def _file_under(self, key: str, action: Action) -> None:
        for each, keys in self._by_action.items():
            if each == action:
                keys[key] = None
            else:
                keys.pop(key, None)

    def _charge(self, info: WorkloadInfo) -> Charge | None:
        until = transitions.may_still_be_placed_until(info.record, info.binding, info.evaluation.account)
        if in_doubt := bool(until and until > self.clock.now()):
            self._recheck(info, until or 0)
        return scheduling.charge(info, may_still_be_placed=in_doubt)


def _placed_by_karmadas_figure(binding: Binding, context: EvaluationContext) -> resources.Resources:
    """We do not read the workloads of namespaces that we do not manage."""
    return accounting.Meter(binding, footprint.of(binding, None, context.kinds), context.members).placed()


def _to_keep(evaluation: Evaluation, info: WorkloadInfo) -> Evaluation:
    """An equal one that takes less memory. Running work is granted, demands, is charged and has placed one amount."""
    if evaluation == info.evaluation:
        return info.evaluation
    if not evaluation.account.charged:
        return evaluation
    known = [resources.NOTHING, info.record.granted, *evaluation.account]
    return evaluation._replace(
        account=accounting.Account(*(known[known.index(each)] for each in evaluation.account))
    )


def _with_last_charge(evaluation: Evaluation, info: WorkloadInfo) -> Evaluation:
    """The pods of a binding that cannot be read go on running, so it keeps the charge that it had."""
    queue, charged = info.evaluation.queue, info.evaluation.account.charged
    if evaluation.state and not info.evaluation.state:
        stored = models.Workload.objects.filter(key=info.key, binding_uid=info.binding.uid)
        queue, charged = stored.values_list("queue", "charged").first() or (queue, charged)
    if not (evaluation.state and charged):
        return evaluation
    return evaluation._replace(
        queue=queue, unroutable=False, account=accounting.Account(charged, charged, placed=charged)
    )
