"""What one tenant may see and do, for the length of one request."""

import fnmatch
import hashlib
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from django.db.models import Q, QuerySet, Value
from django.db.models.functions import StrIndex, Substr

from queues.core.admission.routing import Router
from queues.core.names import CLUSTER_SCOPE, DEFAULT_QUEUE, printable
from queues.core.quota import queues as core
from queues.karmada.reviews import Action, Identity
from queues.models import Event, Namespace, Queue, Workload
from queues.services.tenants import answers

# As much as a hold or an event stores of who made it.
MAX_NAME = 150


class Kind(NamedTuple):
    api_version: str
    name: str


# Asked about in every managed namespace, so that one is a tenant's before its first workload and after its last.
USUAL_KINDS = (Kind("batch/v1", "Job"), Kind("apps/v1", "Deployment"))


class Tenant:
    """With `namespace`, it is a tenant of that one at most, which saves asking Karmada about the others."""

    # DRF takes it for the request's user.
    is_authenticated = True

    def __init__(self, identity: Identity, namespace: str = "") -> None:
        self.identity = identity
        self._only = namespace
        self._updates: dict[str, bool] = {}

    @property
    def name(self) -> str:
        """It has a colon, so it is never an account's name. Two users never share one, as holds are theirs by it."""
        username = self.identity.username
        name = username if username.startswith("system:") else f"kubernetes:{username}"
        if name == printable(name, MAX_NAME):
            return name
        return f"{printable(name, MAX_NAME - 33)}~{hashlib.sha256(name.encode()).hexdigest()[:32]}"

    @cached_property
    def namespaces(self) -> frozenset[str]:
        """Those in which they may list some kind of workload."""
        return frozenset[str]().union(*self._listable.values())

    def workloads(self) -> QuerySet[Workload]:
        """Those whose kind they may list in that namespace."""
        seen = Q(pk__in=[])
        for kind, namespaces in self._listable.items():
            seen |= Q(api_version=kind.api_version, kind=kind.name, namespace__in=namespaces)
        return Workload.objects.filter(seen)

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(self.workloads().values_list("key", flat=True))

    def events(self, among: QuerySet[Event]) -> QuerySet[Event]:
        """Those of their workloads. Of one that is gone only the key is known, as namespace/name-kind."""
        gone = Q(pk__in=[])
        for kind, namespaces in self._listable.items():
            gone |= Q(
                start__in=[f"{each}/" for each in namespaces], workload__endswith=f"-{kind.name.lower()}"
            )
        return among.alias(start=Substr("workload", 1, StrIndex("workload", Value("/")))).filter(
            Q(workload__in=self.workloads().values("key"))
            | (gone & ~Q(workload__in=Workload.objects.values("key")))
        )

    @cached_property
    def queues(self) -> frozenset[str]:
        """Those that count their work, and those that their namespaces are routed to."""
        stored = Queue.objects.order_by().values_list("name", "priority", "namespaces")
        router = Router(
            core.Queue(name, priority, namespaces=tuple(listed)) for name, priority, listed in stored
        )
        routed = (queue for name in self.namespaces for queue in router.listing(name) or [DEFAULT_QUEUE])
        return frozenset([*routed, *self.workloads().values_list("home", flat=True).distinct()])

    def own_patterns(self, patterns: list[str]) -> list[str]:
        """Those of a queue's `namespaces` that match one of theirs. The rest would name other tenants."""
        return [each for each in patterns if fnmatch.filter(self.namespaces, each)]

    def may_update(self, workload: Workload) -> bool:
        if workload.uid not in self._updates:
            kind = Kind(workload.api_version, workload.kind)
            action = _action("update", kind, workload.namespace, workload.name)
            self._updates[workload.uid] = bool(action.resource and answers.allowed(self.identity, [action]))
        return self._updates[workload.uid]

    @cached_property
    def _listable(self) -> dict[Kind, set[str]]:
        """For each kind, the namespaces in which they may list it. One review settles a cluster-wide right."""
        found = {}
        for kind, namespaces in self._candidates().items():
            if not (everywhere := _action("list", kind)).resource:
                continue
            if answers.allowed(self.identity, [everywhere]):
                found[kind] = namespaces
            else:
                each = [everywhere._replace(namespace=name) for name in namespaces - {CLUSTER_SCOPE}]
                found[kind] = {action.namespace for action in answers.allowed(self.identity, each)}
        return found

    def _candidates(self) -> dict[Kind, set[str]]:
        managed, rows = Namespace.objects.all(), Workload.objects.order_by()
        if self._only:
            managed, rows = managed.filter(name=self._only), rows.filter(namespace=self._only)
        found: dict[Kind, set[str]] = defaultdict(set)
        for api_version, kind, namespace in rows.values_list("api_version", "kind", "namespace").distinct():
            found[Kind(api_version, kind)].add(namespace)
        names = set(managed.values_list("name", flat=True))
        for usual in USUAL_KINDS:
            found[usual] |= names
        return found


def _action(verb: str, kind: Kind, namespace: str = "", name: str = "") -> Action:
    group = kind.api_version.rpartition("/")[0]
    return Action(
        verb, group, answers.resource_of(*kind), "" if namespace == CLUSTER_SCOPE else namespace, name
    )
