"""What a fresh scheduler would release now, and why the rest would wait."""

from typing import NamedTuple


class Plan(NamedTuple):
    releases: list
    pending_reasons: dict
    round: object
    turns: dict


def plan(inputs, now):
    scheduler = inputs.scheduler()
    releases = list(iter(lambda: scheduler.release(now), None))
    scheduler.explain(now)
    reasons = {key: scheduler.pending_reason(key) for key in scheduler.jobs}
    return Plan(releases, reasons, scheduler.round, scheduler.turns)
