"""Ordering workloads so that what needs attention comes first."""

from collections.abc import Mapping

from django.db.models import Q, QuerySet

from queues.core.admission.reasons import HELD_SCALE_UP, Flag, State
from queues.models import Workload
from queues.models.observed import FAILED_START, FAILED_TO_START, SCALE_UP_HELD
from queues.services.queries import attention

_UNFINISHED = (State.PENDING, State.RELEASED, State.RUNNING, State.ZERO)


def parts(rows: QuerySet[Workload], counts: Mapping[str, int]) -> list[QuerySet[Workload]]:
    """What is urgent, what else needs attention, and then each state. A row may be in several parts.

    Each part can be read from an index, whereas one ORDER BY would sort every row. `counts` are the totals by
    code, which spare a search for what no workload has.
    """
    oldest_first, found = rows.order_by("since", "key"), []
    for urgent in (True, False):
        if tests := [_having(code) for code in attention.codes(urgent=urgent) if counts.get(code)]:
            found.append(oldest_first.filter(Q(*tests, _connector=Q.OR), state__in=_UNFINISHED))
    finished = rows.filter(state=State.FINISHED).order_by("-since", "-key")
    return [*found, *(oldest_first.filter(state=state) for state in _UNFINISHED), finished]


def _having(code: str) -> Q:
    if isinstance(code, Flag):
        return Q(flags__gt="") & Q(flags__contains=code)
    return {HELD_SCALE_UP: SCALE_UP_HELD, FAILED_TO_START: Q(**FAILED_START)}.get(code, Q(reason=code))
