"""Whether one reading of an idle rule's query calls for a sleep, a wake or nothing."""

from datetime import datetime, timedelta
from typing import NamedTuple

from queues.core.zero.status import SLEEP, WAKE


class Spell(NamedTuple):
    """A run of readings on one side of the threshold. `done` is what has been done about it."""

    checked_at: datetime | None = None
    idle_since: datetime | None = None
    done: str = ""


class Terms(NamedTuple):
    threshold: float
    idle_for: timedelta
    # After a longer gap between readings the idle period restarts, as there may have been traffic in it.
    longest_gap: timedelta


class Step(NamedTuple):
    spell: Spell
    action: str = ""
    # The time since the reading before, if that was too long.
    gap: timedelta | None = None


def step(spell: Spell, value: float | None, now: datetime, terms: Terms) -> Step:
    """`value` is None when there was no reading.

    A rule acts only once in a spell, so that it does not fight a GitOps tool that puts the count back.
    """
    since_last = now - spell.checked_at if spell.checked_at else None
    gap = since_last if since_last and since_last > terms.longest_gap else None
    if value is None:
        return Step(Spell(now, None, spell.done), gap=gap)
    if value > terms.threshold:
        done = WAKE if spell.done == WAKE else ""
        return Step(Spell(now, None, done), "" if done else WAKE, gap)
    idle_since = now if gap or not spell.idle_since else spell.idle_since
    done = SLEEP if spell.done == SLEEP else ""
    due = not done and now - idle_since >= terms.idle_for
    return Step(Spell(now, idle_since, done), SLEEP if due else "", gap)
