"""The status reflection that makes Karmada report a Job's ready and terminating pods, which its own leaves out."""

from collections.abc import Collection
from dataclasses import dataclass

from queues.core.objects import reflection
from queues.core.objects.kinds import Ending
from queues.karmada import paths
from queues.karmada.client import Client, Json

NAME = "karmada-queues-job-readiness"
PATH = f"{paths.CUSTOMIZATIONS}/{NAME}"
LABELS = {"app.kubernetes.io/managed-by": "karmada-queues"}
JOB = "Job.batch"
# Each field that the reflection adds, and what goes wrong without it.
LOSSES = {
    "ready": "a Job with a pod that cannot start looks started",
    "terminating": "a stopped Job's terminating pods are not seen",
}
# A script replaces Karmada's own reflection, so the first six fields are those that it copies.
SCRIPT = """\
function ReflectStatus(obj)
  local seen = obj.status or {}
  return {
    active = seen.active,
    succeeded = seen.succeeded,
    failed = seen.failed,
    conditions = seen.conditions,
    startTime = seen.startTime,
    completionTime = seen.completionTime,
    ready = seen.ready,
    terminating = seen.terminating,
  }
end
"""


@dataclass(frozen=True, slots=True)
class Reflection:
    """An object that tells Karmada what to copy of a Job's status. A webhook has no script."""

    kind: str
    name: str
    script: str = ""
    ours: bool = False

    def __str__(self) -> str:
        return f"the {self.kind} {self.name}"


def find(client: Client) -> Reflection | None:
    """The reflection in force, or None if it is Karmada's own. Karmada prefers a script to a webhook."""
    if found := scripted(list(client.items(paths.CUSTOMIZATIONS))):
        return found
    for raw in client.items(paths.INTERPRETER_HOOKS):
        if any(
            _reflects_jobs(rule) for hook in raw.get("webhooks") or () for rule in hook.get("rules") or ()
        ):
            return Reflection("ResourceInterpreterWebhookConfiguration", raw["metadata"]["name"])
    return None


def scripted(customizations: Collection[Json]) -> Reflection | None:
    name, script = reflection.read_scripts(customizations).get(JOB, ("", ""))
    ours = name == NAME and any(map(_is_ours, customizations))
    return Reflection("ResourceInterpreterCustomization", name, script, ours) if script else None


def left_out(script: str) -> list[str]:
    """The fields of `LOSSES` that this script does not copy. With no script, that is all of them."""
    return [field for field in LOSSES if reflection.unreflected(JOB, Ending(path=field), script)]


def add(client: Client) -> Reflection | None:
    """Add our reflection, or bring it up to date. If an operator's own is in force, return that instead."""
    if (found := find(client)) and not found.ours:
        return found
    body = {
        "apiVersion": "config.karmada.io/v1alpha1",
        "kind": "ResourceInterpreterCustomization",
        "metadata": {"name": NAME, "labels": LABELS},
        "spec": {
            "target": {"apiVersion": "batch/v1", "kind": "Job"},
            "customizations": {"statusReflection": {"luaScript": SCRIPT}},
        },
    }
    if is_installed(client):
        client.patch(PATH, body)
    else:
        client.create(paths.CUSTOMIZATIONS, body)
    return None


def is_installed(client: Client) -> bool:
    """It lists, as an account that was never meant to add the reflection may not get it by name."""
    return any(map(_is_ours, client.items(paths.CUSTOMIZATIONS)))


def remove(client: Client) -> bool:
    return is_installed(client) and client.delete(PATH)


def _is_ours(raw: Json) -> bool:
    metadata = raw["metadata"]
    return metadata["name"] == NAME and LABELS.items() <= (metadata.get("labels") or {}).items()


def _reflects_jobs(rule: Json) -> bool:
    wanted = {"operations": "InterpretStatus", "apiGroups": "batch", "apiVersions": "v1", "kinds": "Job"}
    return all({value, "*"} & set(rule.get(field) or ()) for field, value in wanted.items())
