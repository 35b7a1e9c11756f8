"""The quota tree: the federation at the root and its queues below. All arithmetic on capacities is here."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace

from queues.core.admission.reasons import Reason
from queues.core.quota import resources
from queues.core.quota.queues import Charge, Federation, Queue
from queues.core.quota.resources import Resources

FEDERATION = "the federation"


@dataclass(slots=True, eq=False)
class QuotaScope:
    """One node of the tree. What is charged to it is also charged to each of its ancestors."""

    name: str
    capacity: Resources = field(default_factory=dict)
    used: dict[str, int] = field(default_factory=dict)
    # The part of `used` that will not end by itself.
    service_usage: dict[str, int] = field(default_factory=dict)
    # Who holds it and why, which may be empty. None when it is not held.
    hold: str | None = None
    parent: "QuotaScope | None" = None

    def path(self) -> Iterator["QuotaScope"]:
        """This scope and then its ancestors."""
        scope: QuotaScope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def add(self, amount: Resources, times: int = 1, *, service: bool = False) -> None:
        """Charge this scope and its ancestors."""
        for scope in self.path():
            resources.add_into(scope.used, amount, times)
            if service:
                resources.add_into(scope.service_usage, amount, times)

    def free(self) -> Resources:
        """Its own unused room, whatever its ancestors have left. Negative where it is over capacity."""
        return resources.left(self.capacity, self.used)

    def beside_services(self) -> Resources:
        """The room that it would have if all the work that ends by itself had ended."""
        return resources.left(self.capacity, self.service_usage)

    def without_use(self) -> "QuotaScope":
        """For a reader who may not know what the other queues use."""
        return replace(self, used={}, service_usage={})

    def over(self) -> list[str]:
        """The resources in which it is over capacity."""
        return resources.short_of(self.used, self.capacity)

    def available(self) -> Resources:
        """The most that could be released into it now: the least free room on its path."""
        room: dict[str, int] = {}
        for scope in self.path():
            room |= {name: min(free, room.get(name, free)) for name, free in scope.free().items()}
        return room

    def has_room(self, wants: Resources) -> bool:
        return resources.fits(wants, self.available())

    def could_ever_fit(self, demand: Resources) -> bool:
        return all(resources.fits(demand, scope.capacity) for scope in self.path())

    def hold_reason(self) -> Reason | None:
        """The hold nearest to the root wins, as lifting a lower one would change nothing."""
        held = [scope for scope in self.path() if scope.hold is not None]
        return None if not held else Reason.QUEUE_HELD if held[-1].parent else Reason.FEDERATION_HELD

    def why_not_in_line(self, wants: Resources, demand: Resources) -> Reason | None:
        """Why a job could not be released however much running work ended. `demand` is its whole size."""
        if hold := self.hold_reason():
            return hold
        if not self.could_ever_fit(demand):
            return Reason.NEVER_FITS
        if not all(resources.fits(wants, scope.beside_services()) for scope in self.path()):
            return Reason.BLOCKED_BY_SERVICES
        return None

    def why_not(self, wants: Resources, demand: Resources) -> Reason | None:
        """Why a job could not be released into it now, leaving aside the other jobs that wait."""
        full = next((scope for scope in self.path() if not resources.fits(wants, scope.free())), None)
        return self.why_not_in_line(wants, demand) or (
            None if full is None else Reason.QUEUE_FULL if full.parent else Reason.FEDERATION_FULL
        )


class QuotaTree:
    def __init__(self) -> None:
        self.root = QuotaScope(FEDERATION)
        self._queues: dict[str, QuotaScope] = {}

    def scope(self, queue: str) -> QuotaScope:
        """A queue that was never configured is held, so that nothing is released into it."""
        if queue not in self._queues:
            self._queues[queue] = QuotaScope(queue, hold="", parent=self.root)
        return self._queues[queue]

    def copy(self) -> "QuotaTree":
        return deepcopy(self)

    def configure(self, queues: Iterable[Queue], federation: Federation) -> None:
        """Set capacities and holds, and keep what is charged."""
        self.root.capacity, self.root.hold = federation.capacity, "" if federation.held else None
        for queue in queues:
            scope = self.scope(queue.name)
            scope.capacity, scope.hold = queue.capacity, "" if queue.held else None

    def add(self, charge: Charge, times: int = 1) -> None:
        self.scope(charge.queue).add(charge.amount, times, service=charge.service)

    def remove(self, charge: Charge) -> None:
        self.add(charge, -1)
