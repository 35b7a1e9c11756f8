"""Which namespaces are ours to manage."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from queues.core.objects.selectors import Selector

RESERVED_PREFIXES = ("kube-", "karmada-")


@dataclass(frozen=True, slots=True)
class Scope:
    """Cluster-scoped bindings count as being in a namespace that has no labels."""

    selector: Selector = field(default_factory=Selector)
    own_namespace: str = ""

    def covers(self, namespace: str, labels: Mapping[str, str]) -> bool:
        reserved = namespace.startswith(RESERVED_PREFIXES) or namespace == self.own_namespace
        return not reserved and self.selector.matches(labels)
