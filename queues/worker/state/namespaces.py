"""Which namespaces are managed, and which have stopped being so and must have their work let go."""

from collections.abc import Iterable

from queues import models
from queues.core import names
from queues.core.admission.context import Namespace
from queues.core.admission.scope import Scope
from queues.karmada.reflector import Changed, Listed
from queues.worker.state.workloads import WorkloadCache

Labels = dict[str, str]

# The API server learns of a label a little later than we do, and may gate one more binding meanwhile.
DRAIN_SECONDS = 5.0


class Namespaces:
    def __init__(self, workloads: WorkloadCache, scope: Scope) -> None:
        self._workloads, self._scope = workloads, scope
        self._labels: dict[str, Labels] = {}
        # Namespaces whose suspended bindings are ours to release: managed now, or until recently.
        self.owned = set(models.Namespace.objects.filter(owned=True).values_list("name", flat=True))
        self._leaving: dict[str, float] = {}
        self.unwritten: set[str] = set()

    def on_update(self, message: Listed[Labels] | Changed[Labels]) -> None:
        updates: dict[str, Labels | None]
        if isinstance(message, Changed):
            updates = {message.key: message.item}
        else:
            known = {names.key_of(names.CLUSTER_SCOPE, name) for name in self._labels}
            updates = {**dict.fromkeys(known), **message.items}
            updates[names.key_of(names.CLUSTER_SCOPE, names.CLUSTER_SCOPE)] = {}
        by_name = {key.partition("/")[2]: labels for key, labels in updates.items()}
        for name, labels in by_name.items():
            if labels is None:
                self._labels.pop(name, None)
                self.owned.discard(name)
            else:
                self._labels[name] = labels
        self._assess(by_name)

    def take_over(self) -> None:
        """The last leader may have managed a namespace at a time that our watch did not show."""
        stored = models.Namespace.objects.filter(owned=True).values_list("name", flat=True)
        missed = self._labels.keys() & set(stored) - self.owned
        self.owned |= missed
        self._assess(missed)

    def gate_changed(self) -> None:
        self._assess(self._labels)

    def finish_draining(self) -> None:
        now = self._workloads.clock.monotonic()
        if due := {name for name, when in self._leaving.items() if when <= now}:
            drained = due - {info.binding.namespace for info in self._workloads if info.binding.suspended}
            self.owned -= drained
            self.unwritten |= drained
            self._leaving.update(dict.fromkeys(due, now + DRAIN_SECONDS))
            self._assess(drained)

    def _assess(self, candidates: Iterable[str]) -> None:
        known, moved = self._workloads.context.namespaces, set()
        for name in candidates:
            before = known.pop(name, None)
            if name in self._labels:
                known[name] = self._describe(name, self._labels[name])
            if name in self.owned and not known[name].managed:
                self._leaving.setdefault(name, self._workloads.clock.monotonic() + DRAIN_SECONDS)
            else:
                self._leaving.pop(name, None)
            if known.get(name) != before:
                moved.add(name)
        if moved:
            self.unwritten |= moved
            self._workloads.reconsider(lambda info: info.binding.namespace in moved)

    def _describe(self, name: str, labels: Labels) -> Namespace:
        context = self._workloads.context
        if self._scope.covers(name, labels):
            if not context.observe_only:
                self.owned.add(name)
            return Namespace(managed=True, passes_scale_ups=labels.get(names.SCALE_UPS) == "pass")
        # A registration that is wider than our selector suspends work that nobody else would release.
        gated = context.gate is not None and context.gate.scope.covers(name, labels)
        return Namespace(draining=gated or name in self.owned)
