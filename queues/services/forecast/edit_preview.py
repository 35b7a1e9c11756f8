"""The running work that an edit would stop, worked out before its transaction commits."""

from collections.abc import Callable, Iterator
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
    """Make one before the edit writes anything, with no other edit between. Ask it once all is written."""

    def __init__(self, actor: Actor) -> None:
        self._actor, self.before = actor, Settings.read()
        self._workloads: tuple[Snapshot, list[rerouting.Work]] | None = None

    def read_workloads(self) -> None:
        """Before the transaction, to keep that short. Otherwise they are read in it, if they are needed."""
        self._workloads = Snapshot(self.before), rerouting.unfinished()

    def stops(self) -> Stops:
        return self.later(Settings.read())()

    def later(self, after: Settings) -> Callable[[], Stops]:
        """Read what `stops` needs of the edit now. The replays take long, and can wait until its transaction ends."""
        before = self.before
        moved = Override.objects.filter(revision__gt=before.federation.revision).exists()
        if not (after.preempt or (after.timings and (moved or after.timings != before.timings))):
            return Stops
        # A pipeline applies the same file again and again.
        if not moved and before.same_as(after):
            return Stops
        today, work = (
            self._workloads if self._workloads and not moved else (Snapshot(before), rerouting.unfinished())
        )

        def replay() -> Stops:
            changed, router = today.copy(after), after.router()
            if moved or what_if_question.routes_anew(before.router(), router):
                known = (each for each in work if each.key in changed.rows)
                what_if_question.route_again(self._actor, changed, router, known)
            pooling.follow(today, changed)
            return stops.between(self._actor, today, changed, SECONDS)

        return replay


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
