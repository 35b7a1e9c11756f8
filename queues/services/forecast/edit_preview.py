"""The running work that an edit would stop, worked out before its transaction commits."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from queues.models import Override
from queues.services.access import Actor
from queues.services.edits import wait_for_turn
from queues.services.errors import Conflict
from queues.services.forecast import pooling, stops, what_if_question
from queues.services.forecast.snapshot import Settings, Snapshot
from queues.services.forecast.stops import Stops
from queues.services.queues import rerouting

# The time limit of each of two replays. Other edits wait meanwhile.
SECONDS = 2


class WouldStop(Conflict):
    def __init__(self, found: Stops) -> None:
        super().__init__(" ".join(found.sentences()))
        self.stops = found


class EditPreview:
    """Make one inside the edit's transaction, before anything is written. Ask it once all is."""

    def __init__(self, actor: Actor) -> None:
        self._actor, self._before = actor, Settings.read()

    def stops(self) -> Stops:
        before, after = self._before, Settings.read()
        moved = Override.objects.filter(revision__gt=before.federation.revision).exists()
        if not (after.preempt or (after.timings and (moved or after.timings != before.timings))):
            return Stops()
        # A pipeline applies the same file again and again, and the replays keep other writers waiting.
        if not moved and before.same_as(after):
            return Stops()
        today = Snapshot(before)
        changed = today.copy(after)
        if moved or what_if_question.routes_anew(before.router(), after.router()):
            work = (each for each in rerouting.unfinished() if each.key in changed.rows)
            what_if_question.route_again(self._actor, changed, after.router(), work)
        pooling.follow(today, changed)
        return stops.between(self._actor, today, changed, SECONDS)


@contextmanager
def foreseen(actor: Actor, *, may_stop: bool) -> Iterator[list[str]]:
    """Make an edit inside. The list then names the work that it stops; without `may_stop`, such an edit is undone."""
    said: list[str] = []
    with transaction.atomic():
        wait_for_turn()
        preview = EditPreview(actor)
        yield said
        if (found := preview.stops()) and not may_stop:
            raise WouldStop(found)
        said += found.sentences()
