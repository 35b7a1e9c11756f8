"""Checks that Karmada reflects enough of each kind's status for its end to be seen."""

from collections.abc import Iterator

from dashboard.doctor.finding import Finding, Level, ok, warning
from queues.core.objects import reflection
from queues.core.objects.kinds import ENDINGS, Kinds
from queues.karmada import paths
from queues.karmada.client import ApiError, Client


def findings(client: Client, known: Kinds) -> Iterator[Finding]:
    try:
        scripts = reflection.read_scripts(client.items(paths.CUSTOMIZATIONS))
    except ApiError as error:
        yield Finding("endings", Level.UNCHECKED, str(error))
        return
    hidden = [_hidden(kind, known, *scripts.get(kind, ("", ""))) for kind in sorted({*ENDINGS, *known.rules})]
    yield from [each for each in hidden if each] or [
        ok("endings", "no bundled interpreter or customization leaves out a status field that shows an end")
    ]


def _hidden(kind: str, known: Kinds, customization: str, script: str) -> Finding | None:
    ending = known.ending(kind, batch=True)
    if not ending or not (dropped := reflection.unreflected(kind, ending, script)):
        return None
    fields = " and ".join(f"status.{name}" for name in dropped)
    return warning(
        "endings",
        f"Karmada does not reflect {fields} of {kind}, so one that has ended may keep its room",
        f"Copy {fields} in the statusReflection of the ResourceInterpreterCustomization {customization}."
        if customization
        else f"Give Karmada a ResourceInterpreterCustomization for {kind} whose statusReflection is "
        "`function ReflectStatus(obj) return obj.status or {} end`.",
    )
