"""What all Kubernetes objects have in common."""

from datetime import UTC, datetime

from queues.karmada.client import ApiError, Client, Json


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def ensure(client: Client, collection: str, body: Json) -> None:
    """Create the object, unless one has its name."""
    try:
        client.create(collection, body)
    except ApiError as error:
        if error.status != 409:
            raise


def condition(kind: str, holds: bool, reason: str, message: str) -> Json:
    return {
        "type": kind,
        "status": str(holds),
        "reason": reason,
        "message": message,
        "lastTransitionTime": now(),
    }
