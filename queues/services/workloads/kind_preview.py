"""What a change to a kind's rule would do, and whether Karmada serves that kind. Nothing is written."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from django.db.models import Count, Q

from queues.config import COUNTED_KINDS
from queues.core.admission.reasons import Flag, State
from queues.core.objects.kinds import Evidence, Kinds
from queues.core.sizing.reading import SIZED_KINDS
from queues.karmada import registration
from queues.karmada.discovery import TIMEOUT, serves
from queues.models import KindRule, Workload
from queues.services.access import Actor
from queues.services.errors import Unavailable
from queues.services.karmada import connected
from queues.services.workloads import kinds, size_trial
from queues.services.workloads.size_trial import Trial


@dataclass(frozen=True, slots=True)
class Preview:
    # None if Karmada was not asked, or did not answer.
    served: bool | None
    # How many workloads at zero would, or might, no longer be listed, and how many of those are parked.
    unlisted: int
    unparked: int
    # What an admin should know before saving, and then the other effects.
    warnings: list[str]
    effects: list[str]
    # The size rule, tried on a real object. None if there is no such rule.
    trial: Trial | None = None

    @property
    def needs_confirming(self) -> bool:
        return bool(self.unlisted or (self.trial and self.trial.failed))


class _Counts(NamedTuple):
    """Of the workloads of one kind."""

    total: int
    zero: int
    parked: int
    unmetered: int
    finished: int
    by_rule: int
    can_scale: int


def preview(*, actor: Actor, values: Mapping[str, Any], try_on: object = "") -> Preview:
    """`values` are those that `kinds.save` would be given. `try_on` names the object to try a size rule on."""
    actor.require_admin("change the rules for kinds")
    after = kinds.proposed(values)
    before = KindRule.objects.filter(kind=after.kind).first() or KindRule(kind=after.kind)
    changes = _compare(before, after, served([after.kind]).get(after.kind))
    if not (rule := after.as_core().size):
        return changes
    trial = size_trial.run(after.kind, rule, try_on)
    unread = (
        [f"The size rule cannot read {trial.tried_on}, so work like it would wait."] if trial.failed else []
    )
    return replace(changes, trial=trial, warnings=[*changes.warnings, *unread, *ungated([after]).values()])


def preview_deletion(*, actor: Actor, rule: KindRule) -> Preview:
    actor.require_admin("change the rules for kinds")
    return _compare(rule, KindRule(kind=rule.kind), None)


def served(names: Collection[str]) -> dict[str, bool]:
    """Whether Karmada serves each of these kinds. Empty if it cannot be asked."""
    try:
        with connected() as client:
            return serves(client, names)
    except Unavailable:
        return {}


def ungated(rules: Collection[KindRule]) -> dict[str, str]:
    """For each kind that has a size rule but that the registered gate does not name: what to do about it."""
    try:
        with connected() as client:
            raw = client.find(registration.PATH, timeout=TIMEOUT)
    except Unavailable:
        return {}
    if not (gate := registration.read(raw) if raw else None) or gate.all_kinds:
        return {}
    return {
        rule.kind: "New ones start without waiting, unless Karmada counts their replicas. "
        + ("Run" if rule.kind in SIZED_KINDS else f"Add {rule.kind} to KQ_GATE_KINDS, then run")
        + " karmada-queues install again."
        for rule in rules
        if (rule.size or rule.kind in SIZED_KINDS) and rule.kind not in gate.kinds | COUNTED_KINDS
    }


def _compare(before: KindRule, after: KindRule, is_served: bool | None) -> Preview:
    kind, counts = after.kind, _count(after.kind)
    was, will = (_is_workload(rule, counts) for rule in (before, after))
    drops = will is False or (will is None and counts.by_rule > 0)
    unlisted, unparked = (counts.zero, counts.parked) if drops else (0, 0)
    warnings, effects = [], []
    # With no rule, an interpreter or the requests on a binding may still make it a workload.
    would = "would" if will is False else "may"
    if is_served is False:
        warnings.append(_not_served(kind))
    if unlisted:
        warnings.append(
            f"{_workloads(unlisted)} at zero {would} no longer be listed, except those that we put to sleep. "
            "Their counts are kept."
        )
    if unparked:
        warnings.append(
            f"{_workloads(unparked)} {would} be unparked, and Karmada then copies them to each cluster that "
            "joins. Those that Karmada would delete from the members stay parked and listed."
        )
    if drops and counts.unmetered:
        effects.append(f"{_workloads(counts.unmetered)} with no size {would} no longer be listed.")
    if will is False and was is not False:
        effects.append("What has replicas is still queued and charged.")
    elif will != was and not drops:
        effects.append(
            f"Objects of this kind that have no size {'would' if will else 'may'} be listed: "
            "as at zero, and then parked, or as unmetered."
        )
    if before.size != after.size:
        how = "by this rule" if after.size else "as if there were no rule"
        effects.append(f"{_workloads(counts.total)} would be sized {how}. Nothing that runs is stopped.")
    return Preview(is_served, unlisted, unparked, warnings, [*effects, *_endings(before, after, counts)])


def _is_workload(rule: KindRule, counts: _Counts) -> bool | None:
    """The answer for an object with no size. None if it depends on what only the worker knows."""
    if rule.workload is not None:
        return rule.workload
    return True if counts.can_scale or Kinds().evidence(rule.kind, sized=False) else None


def _endings(before: KindRule, after: KindRule, counts: _Counts) -> Iterator[str]:
    was, will = (Kinds({rule.kind: rule.as_core()}).ending(rule.kind) for rule in (before, after))
    if was == will:
        return
    if will is None:
        yield f"{_workloads(counts.total)} would count as services, which never end."
    else:
        yield f"{_workloads(counts.total)} would be judged by the new ending. One that has ended is not charged."
    if was is None:
        yield "The schedules of queues and namespaces would no longer put this kind to sleep."
    if counts.finished:
        yield f"{_workloads(counts.finished)} that had finished may be charged again."


def _count(kind: str) -> _Counts:
    name, _, group = kind.partition(".")
    in_group = Q(api_version__startswith=f"{group}/") if group else ~Q(api_version__contains="/")
    parts = {
        "total": None,
        "zero": Q(state=State.ZERO),
        "parked": Q(flags__contains=Flag.PARKED),
        "unmetered": Q(flags__contains=Flag.UNMETERED),
        "finished": Q(state=State.FINISHED),
        "by_rule": Q(evidence=Evidence.RULE),
        "can_scale": Q(scalable=True),
    }
    rows = Workload.objects.filter(in_group, kind=name)
    return _Counts(**rows.aggregate(**{part: Count("key", filter=which) for part, which in parts.items()}))


def _not_served(kind: str) -> str:
    name = kind.partition(".")[0].lower()
    meant = sorted(each for each in kinds.SHIPPED - {kind} if each.partition(".")[0].lower() == name)
    advice = f"Did you mean {' or '.join(meant)}?" if meant else "Check its spelling and its API group."
    return f"Karmada serves no kind {kind}, so this rule matches nothing. {advice}"


def _workloads(count: int) -> str:
    return f"{count:,} workload{'' if count == 1 else 's'}"
