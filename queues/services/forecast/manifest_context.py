"""What the worker would know as it evaluated new workloads, read from the database and from Karmada."""

import time
from collections.abc import Iterable, Sequence

from queues import models
from queues.core.admission.context import EvaluationContext, Namespace
from queues.core.objects import manifests, template
from queues.core.objects.binding import Ref
from queues.core.objects.clusters import Members
from queues.core.objects.kinds import NATIVE, Kinds
from queues.core.objects.manifests import kind_of, policy_key
from queues.core.sizing.fields import Lookup, Reference
from queues.core.sizing.reading import suspend_field
from queues.karmada import paths, references, suspending
from queues.karmada.client import Client, Json
from queues.karmada.discovery import TIMEOUT
from queues.models import Hold
from queues.services.forecast.snapshot import Settings
from queues.services.workloads import size_breakdown


def known_kinds() -> Kinds:
    return Kinds({rule.kind: rule.as_core() for rule in models.KindRule.objects.all()})


def policies(client: Client, namespaces: Iterable[str], objects: Sequence[Json]) -> list[Json]:
    """Karmada's, with those among the objects in place of any of the same name."""
    collections = [paths.collection(paths.POLICY_API, "propagationpolicies", each) for each in namespaces]
    stored = [each for path in (*collections, paths.CLUSTER_POLICIES) for each in _listed(client, path)]
    return list(
        {policy_key(each): each for each in (*stored, *filter(manifests.is_policy, objects))}.values()
    )


def lookup(client: Client, objects: Sequence[Json]) -> Lookup:
    """A runtime or a template that comes with the workload is found before Karmada's."""
    in_karmada = references.lookup(client)

    def find(wanted: Reference) -> Json | None:
        for each in objects:
            same_name = (each["kind"], each["metadata"]["name"]) == (wanted.kind, wanted.name)
            if same_name and wanted.namespace in ("", each["metadata"].get("namespace")):
                return each
        return None

    return lambda wanted: find(wanted) or in_karmada(wanted)


def build(
    client: Client,
    settings: Settings,
    kinds: Kinds,
    workloads: Sequence[Json],
    known_policies: Sequence[Json],
) -> EvaluationContext:
    """Every namespace counts as managed."""
    refs = {kind_of(each): Ref(each["apiVersion"], each["kind"]) for each in workloads}
    if refs.keys() - NATIVE:
        kinds = Kinds(kinds.rules, size_breakdown.interpreters(client))
    status, holds = models.FederationStatus.load(), list(Hold.objects.exclude(scope=Hold.Scope.WORKLOAD))
    annotated = {policy_key(each): template.read_hold(each) for each in known_policies}
    pools = tuple(pool.as_core() for pool in models.Pool.objects.all())
    clusters = (cluster.as_core() for cluster in models.Cluster.objects.all())
    classes = _listed(client, paths.PRIORITY_CLASSES)
    return EvaluationContext(
        now=time.time(),
        router=settings.router(),
        federation=settings.federation.as_core(held=False, status=status),
        follows_clusters=settings.federation.follow_clusters,
        members=Members(clusters, defined=pools) if status.clusters_read else None,
        pools=pools,
        kinds=kinds,
        namespaces={each["metadata"]["namespace"]: Namespace(managed=True) for each in workloads},
        priority_classes={each["metadata"]["name"]: each.get("value", 0) for each in classes},
        held_policies={hold.target: hold.wording for hold in holds if hold.scope == Hold.Scope.POLICY},
        held_clusters={hold.target: hold.wording for hold in holds if hold.scope == Hold.Scope.CLUSTER},
        annotated_policies={key: why for key, why in annotated.items() if why is not None},
        may_patch={
            kind: suspending.may_patch(client, ref)
            for kind, ref in refs.items()
            if suspend_field(kind, kinds.size_rule(kind))
        },
    )


def _listed(client: Client, path: str) -> list[Json]:
    # Any version will do, so the API server answers from its cache.
    return client.get(path, timeout=TIMEOUT, resourceVersion="0").get("items") or []
