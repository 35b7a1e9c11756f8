"""Checks that we may ask Karmada about tenants' tokens, if Kubernetes sign-in is on."""

from django.conf import settings

from dashboard.doctor.finding import Finding, failed, ok
from dashboard.doctor.karmada import Need, allowed
from queues.karmada.client import Client

TO_REVIEW = (
    Need("create", "authentication.k8s.io", "tokenreviews"),
    Need("create", "authorization.k8s.io", "subjectaccessreviews"),
)
BIND = "Bind the role karmada-queues-auth to this account, as docs/access.md shows."


def finding(client: Client) -> Finding:
    if not settings.KUBERNETES_AUTH:
        return ok("tenants", "Kubernetes tokens are not taken, as KQ_KUBERNETES_AUTH is off")
    if missing := [str(need) for need in TO_REVIEW if not allowed(client, need)]:
        return failed(
            "tenants", f"Kubernetes tokens get 503, as this account may not {', '.join(missing)}", BIND
        )
    audience = " or ".join(settings.KUBERNETES_AUDIENCE) or "Karmada's API server"
    return ok("tenants", f"Kubernetes tokens for {audience} are taken")
