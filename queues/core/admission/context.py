"""Everything outside a binding that bears on what is done with it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from queues.core.admission.dependencies import Standing
from queues.core.admission.routing import Router
from queues.core.admission.scope import Scope
from queues.core.objects.clusters import Members
from queues.core.objects.kinds import Kinds
from queues.core.quota import resources
from queues.core.quota.pools import Pool, plain
from queues.core.quota.queues import Federation
from queues.core.quota.resources import NOTHING, Resources
from queues.core.sizing.size import Size


@dataclass(frozen=True, slots=True)
class GateSetup:
    """The settings that are part of the gate's registration."""

    scope: Scope = field(default_factory=Scope)
    scale_ups: bool = True
    all_kinds: bool = False
    keep_empty: bool = False
    # Kinds that are gated on creation even though their binding has no replicas.
    kinds: frozenset[str] = frozenset()
    # It also holds raised requests and wider placements, and every edit to one of `edited_kinds`.
    holds_edits: bool = False
    edited_kinds: frozenset[str] = frozenset()


class Namespace(NamedTuple):
    managed: bool = False
    passes_scale_ups: bool = False
    # Not managed, but what is suspended in it is our doing, and must be let go.
    draining: bool = False


class Override(NamedTuple):
    """An operator's decisions about one workload."""

    queue: str = ""
    priority: int | None = None
    # "Release now" holds for one wait, known by when it began, and for no more than was wanted then.
    release_wait: float | None = None
    release_wants: Resources = NOTHING
    force: bool = False
    # When it had last been released as the request was made.
    release_after: float | None = None
    # The run that is to be stopped, known by when it was placed.
    requeue_run: float | None = None
    # While it sleeps by a hold: the replicas that it keeps.
    sleep_replicas: int | None = None

    def asks_to_release(self, since: float | None, released_at: float | None, wants: Resources) -> bool:
        """A workload that was stopped or taken back keeps its waiting time, but not a request that was served."""
        if since is None or not same_moment(self.release_wait, since):
            return False
        unserved = since > (released_at or 0) or same_moment(self.release_after, released_at)
        return unserved and not resources.excess(plain(wants), self.release_wants)


def same_moment(one: float | None, other: float | None) -> bool:
    """The database rounds times."""
    return one is not None and other is not None and abs(one - other) < 1e-3


@dataclass(slots=True)
class EvaluationContext:
    now: float = 0
    observe_only: bool = False
    holds_scale_ups: bool = True
    parks: bool = True
    placement_timeout: float = 60
    # As registered in Karmada, or None if it is not. While `gate_known` is False we could not look.
    gate: GateSetup | None = None
    gate_known: bool = True
    router: Router = field(default_factory=lambda: Router(()))
    federation: Federation = field(default_factory=Federation)
    follows_clusters: bool = False
    # None until a Cluster list has been read.
    members: Members | None = None
    pools: tuple[Pool, ...] = ()
    kinds: Kinds = field(default_factory=Kinds)
    namespaces: dict[str, Namespace] = field(default_factory=dict)
    priority_classes: dict[str, int] = field(default_factory=dict)
    # Each maps what is held to who held it and why.
    held_workloads: dict[str, str] = field(default_factory=dict)
    held_policies: dict[str, str] = field(default_factory=dict)
    held_clusters: dict[str, str] = field(default_factory=dict)
    annotated_policies: dict[str, str] = field(default_factory=dict)
    # The sizes that override policies give, by binding and cluster.
    overridden: dict[str, dict[str, Size]] = field(default_factory=dict)
    overrides: dict[str, Override] = field(default_factory=dict)
    # By binding, for each workload that names steps to run after.
    dependencies: dict[str, Standing] = field(default_factory=dict)
    # Whether we may patch each kind that has a suspend field.
    may_patch: dict[str, bool] = field(default_factory=dict)

    @property
    def lost(self) -> frozenset[str]:
        return self.members.lost if self.members else frozenset()
