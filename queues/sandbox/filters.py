"""Which clusters a binding may go to. It is written from Karmada's filter plugins, and shares no code with the core."""

from queues.karmada.client import Json
from queues.sandbox.objects import holds, satisfies, selects


def is_usable(cluster: Json, spec: Json) -> bool:
    """A member keeps what it has even when tainted or not ready, as Karmada's failover is off by default."""
    if "deletionTimestamp" in cluster["metadata"]:
        return False
    if any(target["name"] == cluster["metadata"]["name"] for target in spec.get("clusters") or []):
        return True
    tolerations = spec["placement"].get("clusterTolerations") or []
    return (
        holds(cluster.get("status"), "Ready")
        and _serves(cluster, spec.get("resource") or {})
        and all(
            any(_tolerates(toleration, taint) for toleration in tolerations)
            for taint in cluster.get("spec", {}).get("taints") or []
            if taint["effect"] in ("NoSchedule", "NoExecute")
        )
    )


def matches(affinity: Json, cluster: Json) -> bool:
    """Of a field selector, only `region` and `provider` are understood."""
    name = cluster["metadata"]["name"]
    terms = (affinity.get("fieldSelector") or {}).get("matchExpressions") or []
    return (
        name not in (affinity.get("exclude") or [])
        and name in (affinity.get("clusterNames") or [name])
        and selects(affinity.get("labelSelector") or {}, cluster)
        and all(satisfies(term, cluster.get("spec", {})) for term in terms)
    )


def _serves(cluster: Json, resource: Json) -> bool:
    """A sandbox member that lists no APIs serves them all."""
    apis = cluster["status"].get("apiEnablements")
    return not apis or any(
        (api["groupVersion"], served["kind"]) == (resource.get("apiVersion"), resource.get("kind"))
        for api in apis
        for served in api["resources"]
    )


def _tolerates(toleration: Json, taint: Json) -> bool:
    return all(toleration.get(field) in (None, "", taint[field]) for field in ("key", "effect")) and (
        toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", "")
    )
