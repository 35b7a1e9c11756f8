"""Releasing an elastic workload with fewer replicas than it asks for. The rest waits, like any growth."""

from queues.core import names
from queues.core.admission import patches
from queues.core.admission.accounting import Account
from queues.core.admission.case import Case
from queues.core.admission.partial import PartialRelease
from queues.core.objects import marks
from queues.core.quota import resources


def must_go_whole(case: Case) -> bool:
    """Whether none of the replicas that it wants could be released just now without the others."""
    binding = case.binding
    if not binding.targets:
        return False
    if case.measure.running.footprint.paused:
        return bool(case.account.charged)
    # A held edit would reach the replicas that run, and a new placement would copy them.
    return binding.edit_held or (binding.duplicated and not binding.placement_applied)


def part(case: Case, room: int | None) -> PartialRelease | None:
    """The replicas that are reserved for it, or that its clusters' `room` can hold. None if that is all of them."""
    account, terms, reservation = case.account, case.terms, case.record.reservation
    if case.whole or not (wanted := terms.whole_replicas(account.wants)):
        return None
    added, running = wanted, _running(case)
    if room is not None and room - running >= max(terms.floor - running, 1):
        added = min(added, room - running)
    if reservation and terms.count(reservation.wants):
        added = min(added, terms.count(reservation.wants))
    if added == wanted:
        return None
    wants = resources.scaled(terms.replica, added)
    fewer = Account(resources.total([account.charged, wants]), account.charged, wants, account.placed)
    return PartialRelease(fewer, _run_with(case, running + added))


def count_with(case: Case) -> int:
    """The replicas that it would run with what it now wants."""
    return _running(case) + case.terms.count(case.account.wants)


def _running(case: Case) -> int:
    return case.binding.placed_count if case.account.placed else 0


def _run_with(case: Case, count: int) -> patches.Patch:
    """In place as far as its clusters ran that many before. Karmada's scheduler places any others."""
    binding, idle = case.binding, not case.account.placed
    earlier = binding.asleep or binding.stopped
    ran = earlier.clusters if earlier else {t.cluster: t.replicas for t in binding.targets if idle}
    mark = case.candidate.shrunk_mark(ran, case.measure)
    present = [t._replace(replicas=0) if idle else t for t in binding.targets if t.cluster not in case.lost]
    targets = patches.regrown(binding, mark, present, count)
    if binding.count_of(targets) == count:
        patch = patches.resume_in_place(binding, targets)
    else:
        patch = patches.release_only(binding, count)._replace(clusters=targets or None)
    return patch._replace(annotations={**patch.annotations, names.SHRUNK: marks.encode(mark)})
