"""Waiting for other workloads to succeed: how each step stands, and what that means for the work after it."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from queues.core import names
from queues.core.admission.reasons import PendingReason, Reason
from queues.core.objects.binding import Binding
from queues.core.objects.steps import Step

MOST_NAMED = 10


class StepState(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNFINISHED = "unfinished"
    MISSING = "missing"
    # It is a service.
    NEVER_ENDS = "never-ends"
    # It waits, through any number of others, for the workload that waits for it.
    CYCLE = "cycle"
    INVALID = "invalid"


class Sighting(NamedTuple):
    """A workload that a step may mean, as it is or as it last was."""

    # With its group, as in Job.batch.
    kind: str
    name: str
    uid: str
    state: StepState
    # Empty once it is gone.
    key: str = ""


class Link(NamedTuple):
    # As the annotation names it. For an invalid one, what is wrong with it.
    step: str
    state: StepState
    # The workload's, if it exists.
    key: str = ""


class Standing(NamedTuple):
    links: tuple[Link, ...] = ()
    # If it is in a cycle: the workloads that wait for each other, in words.
    cycle: str = ""


def is_unstarted(binding: Binding) -> bool:
    """Steps hold back only a first start. Work that has run resumes, grows and fails over without them."""
    if binding.released_to or binding.stopped or binding.evictions:
        return False
    return binding.is_new or (binding.replicas > 0 and not (binding.placed_replicas or binding.ended))


def outcome(binding: Binding) -> StepState | None:
    return (StepState.FAILED if binding.failed else StepState.SUCCEEDED) if binding.ended else None


def remember(seen: Sequence[Sighting], news: Iterable[Sighting]) -> list[Sighting]:
    """The ends that a waiting workload has seen. A success stands for good, and a failure until the next run."""
    ends = {(each.kind, each.name): each for each in seen}
    for each in news:
        last = ends.get(identity := (each.kind, each.name))
        if last and last.state == StepState.SUCCEEDED:
            continue
        if each.state in (StepState.SUCCEEDED, StepState.FAILED):
            ends[identity] = each._replace(key="")
        else:
            ends.pop(identity, None)
    return sorted(ends.values())


def links(step: Step, own_key: str, present: Sequence[Sighting], seen: Sequence[Sighting]) -> list[Link]:
    """`present` and `seen` are of the step's name.

    A bare name means every workload of that name that ends. Failing any, it means a service, or the workload itself.
    """
    if step.problem:
        return [Link(step.problem, StepState.INVALID)]
    keys = {each.uid: each.key for each in present}
    # What it has seen end comes last, and so prevails.
    known = [*present, *(each._replace(key=keys.get(each.uid, "")) for each in seen)]
    meant = {each.kind: each for each in known if step.takes(each.kind)}
    others = [each for each in meant.values() if each.key != own_key]
    found = [each for each in others if each.state != StepState.NEVER_ENDS] or others or list(meant.values())
    if len(found) > 1:
        return [Link(f"{each.kind.lower()}/{each.name}", each.state, each.key) for each in sorted(found)]
    return [Link(str(step), found[0].state, found[0].key) if found else Link(str(step), StepState.MISSING)]


def obstacle(
    binding: Binding, steps: Sequence[Step], standings: Mapping[str, Standing]
) -> PendingReason | None:
    if not (steps and is_unstarted(binding)):
        return None
    unseen = Standing(tuple(Link(str(step), StepState.UNFINISHED) for step in steps))
    return reason(standings.get(binding.key, unseen))


def reason(standing: Standing) -> PendingReason | None:
    def steps(state: StepState) -> list[str]:
        return [link.step for link in standing.links if link.state == state]

    if invalid := steps(StepState.INVALID):
        return PendingReason(Reason.DEPENDENCY_FAILED, f"correct its annotation {names.AFTER}: {invalid[0]}")
    if standing.cycle:
        detail = f"its steps form a cycle, as {standing.cycle}; correct the annotation {names.AFTER}"
        return PendingReason(Reason.DEPENDENCY_FAILED, detail)
    if failed := steps(StepState.FAILED):
        detail = f"{listed(failed)} failed; it goes once a new run of that name succeeds"
        return PendingReason(Reason.DEPENDENCY_FAILED, detail)
    waited_for = [
        *(f"{step} (which does not exist yet)" for step in steps(StepState.MISSING)),
        *(f"{step} (which is a service, and never ends)" for step in steps(StepState.NEVER_ENDS)),
        *steps(StepState.UNFINISHED),
    ]
    return PendingReason(Reason.AWAITING_DEPENDENCY, listed(waited_for)) if waited_for else None


def listed(words: Sequence[str]) -> str:
    more = len(words) - MOST_NAMED
    *first, last = [*words[:MOST_NAMED], f"{more:,} more"] if more > 0 else words
    return f"{', '.join(first)} and {last}" if first else last


def cycle_in_words(members: Iterable[str]) -> str:
    ordered = sorted(members)
    return f"{listed(ordered)} {'wait for each other' if len(ordered) > 1 else 'waits for itself'}"
