"""Trying an admin's size rule on a real object, before the rule is saved."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from queues.core.objects.binding import Ref
from queues.core.quota import resources
from queues.core.sizing.fields import UnreadableSize
from queues.core.sizing.reading import read_size
from queues.core.sizing.rules import SizeRule
from queues.karmada import paths
from queues.karmada.client import ApiError, Client, Json
from queues.karmada.discovery import TIMEOUT, locate
from queues.services import fields
from queues.services.errors import Unavailable
from queues.services.karmada import connected
from queues.services.workloads.size_breakdown import Part, parts_of


@dataclass(frozen=True, slots=True)
class Trial:
    # The object's namespace and name. Empty if none could be had, and then `problem` says why.
    tried_on: str = ""
    problem: str = ""
    parts: tuple[Part, ...] = ()
    total: Mapping[str, str] = field(default_factory=dict)
    per_node: bool = False
    suspended: bool = False

    @property
    def failed(self) -> bool:
        return bool(self.tried_on and self.problem)


def object_name() -> fields.Text:
    return fields.Text(
        r"([a-z0-9][-a-z0-9]*/)?[a-z0-9][-a-z0-9.]*",
        "Name an object as namespace/name, or by its name alone if it has no namespace.",
        max_length=317,
        required=False,
        allow_blank=True,
        help_text="The object to try the size rule on, as namespace/name.",
    )


def run(kind: str, rule: SizeRule, try_on: object = "") -> Trial:
    wanted = fields.clean_one(object_name(), try_on, "try_on")
    try:
        with connected() as client:
            raw = _fetch(client, kind, wanted)
    except Unavailable as error:
        return Trial(problem=f"The size rule was not tried. {error}")
    if raw is None:
        return Trial(problem=f"The size rule was not tried: Karmada has no {f'{kind} {wanted}'.strip()}.")
    name = "/".join(filter(None, (raw["metadata"].get("namespace"), raw["metadata"]["name"])))
    try:
        size = read_size(raw, rule)
    except UnreadableSize as error:
        return Trial(name, str(error))
    assert size is not None
    return Trial(name, "", parts_of(size), resources.to_text(size.total()), size.per_node, size.suspended)


def _fetch(client: Client, kind: str, wanted: str) -> Json | None:
    if not (served := locate(client, [kind]).get(kind)):
        return None
    namespace, _, name = wanted.rpartition("/")
    try:
        if name:
            return client.get(served.path(Ref(namespace=namespace or "default", name=name)), timeout=TIMEOUT)
        listed = client.get(paths.collection(served.api_version, served.plural), timeout=TIMEOUT, limit=1)
    except ApiError as error:
        if error.status == 403:
            raise Unavailable(f"Give get and list on {kind} to the role karmada-queues-observe.") from error
        if error.status == 404:
            return None
        raise
    return next(iter(listed.get("items") or ()), None)
