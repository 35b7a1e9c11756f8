"""The sizes that override policies give workloads on particular clusters, read from Karmada's Works."""

from queues.core.admission.case import is_managed
from queues.core.objects.binding import Ref
from queues.core.sizing.fields import UnreadableSize
from queues.core.sizing.reading import read_size
from queues.core.sizing.size import Size
from queues.karmada import paths
from queues.karmada.client import ApiError, Json
from queues.karmada.objects import Reader
from queues.karmada.reflector import Changed, Listed
from queues.worker.cache.informers import OverriddenWork
from queues.worker.state.workloads import WorkloadCache

RETRY_SECONDS = 5.0


class OverriddenSizes:
    def __init__(self, reader: Reader, workloads: WorkloadCache) -> None:
        self._reader, self._workloads, self._sizes = reader, workloads, workloads.context.overridden
        # Both are keyed by the Work's namespace and name. The second holds when each is next to be read.
        self._works: dict[str, OverriddenWork] = {}
        self._to_read: dict[str, float] = {}
        # By binding key, the Works that are not to be read unless their workload comes to have a size.
        self._unsized: dict[str, set[str]] = {}

    def on_update(self, update: Listed[OverriddenWork] | Changed[OverriddenWork]) -> None:
        changes = (
            dict.fromkeys(self._works) | update.items
            if isinstance(update, Listed)
            else {update.key: update.item}
        )
        for key, work in changes.items():
            before = self._works.pop(key, None)
            if work:
                self._works[key] = work
                if work != before or work.binding not in self._sizes:
                    self._to_read[key] = 0
            elif before:
                self._to_read.pop(key, None)
                if others := self._unsized.pop(before.binding, set()) - {key}:
                    self._unsized[before.binding] = others
                self._store(before, None)

    def read_changed(self) -> None:
        """Runs after the templates are read, so that only the Works of sized workloads are ever fetched."""
        now, due = self._workloads.clock.monotonic(), {}
        for changed in self._workloads.changed():
            self._to_read |= {key: 0 for key in self._unsized.pop(changed.key, ()) if key in self._works}
        for key in [key for key, when in self._to_read.items() if when <= now]:
            work = self._works[key]
            info = self._workloads.get(work.binding)
            # While an edit is held, the Work has it already but the cluster does not.
            if info is None or (info.binding.edit_held and work.binding in self._sizes):
                self._to_read[key] = now + RETRY_SECONDS
            elif info.template.size and is_managed(info.binding, self._workloads.context):
                due[Ref(paths.WORKS_API, "Work", *key.split("/"))] = key
            else:
                del self._to_read[key]
                self._unsized.setdefault(work.binding, set()).add(key)
        for ref, size in self._reader.read(due, self._size_in, may_list=False).items():
            if isinstance(size, ApiError):
                self._to_read[due[ref]] = now + RETRY_SECONDS
            else:
                del self._to_read[due[ref]]
                self._store(self._works[due[ref]], size)

    def _size_in(self, work: Json) -> Size | None:
        """None for a manifest that cannot be sized, which is then charged as its workload is written."""
        try:
            manifest = work["spec"]["workload"]["manifests"][0]
            return read_size(manifest, self._workloads.context.kinds.size_rule_for(manifest))
        except (UnreadableSize, LookupError):
            return None

    def _store(self, work: OverriddenWork, size: Size | None) -> None:
        sizes = self._sizes.pop(work.binding, {}) | {work.cluster: size}
        if kept := {cluster: each for cluster, each in sizes.items() if each}:
            self._sizes[work.binding] = kept
        if info := self._workloads.get(work.binding):
            self._workloads.mark_changed(info)
