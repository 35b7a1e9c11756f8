"""Asking Karmada's API server whose a token is, and what that user may do."""

from collections.abc import Collection
from typing import NamedTuple

from queues.karmada.client import Client

TOKEN_REVIEWS = "/apis/authentication.k8s.io/v1/tokenreviews"
ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
TIMEOUT = 5


class Identity(NamedTuple):
    username: str
    uid: str
    groups: list[str]
    # Such as a token's scopes, which an authorizer may need.
    extra: dict[str, list[str]]


class Action(NamedTuple):
    verb: str
    group: str
    resource: str
    # Empty for every namespace, and for every object.
    namespace: str = ""
    name: str = ""


def identify(client: Client, token: str, audiences: Collection[str]) -> Identity | None:
    """None if the token is not valid, or is for none of the audiences. With none given, it must be for Karmada."""
    body = {"spec": {"token": token, "audiences": list(audiences)}}
    status = client.request("POST", TOKEN_REVIEWS, body=body, timeout=TIMEOUT).get("status") or {}
    user = status.get("user") or {}
    if not (status.get("authenticated") and user.get("username")):
        return None
    # An authenticator that knows nothing of audiences may accept the token all the same, and then names none.
    if audiences and set(audiences).isdisjoint(status.get("audiences") or ()):
        return None
    return Identity(user["username"], user.get("uid", ""), user.get("groups") or [], user.get("extra") or {})


def allows(client: Client, identity: Identity, action: Action) -> bool:
    user = {
        "user": identity.username,
        "uid": identity.uid,
        "groups": identity.groups,
        "extra": identity.extra,
    }
    body = {"spec": {**user, "resourceAttributes": action._asdict()}}
    status = client.request("POST", ACCESS_REVIEWS, body=body, timeout=TIMEOUT).get("status") or {}
    return bool(status.get("allowed"))
