"""What Karmada can tell us about kinds: their interpreters, and which can be scaled."""

import logging
from dataclasses import replace

from queues.core.objects import kinds
from queues.core.objects.kinds import Interpreted, Kinds
from queues.karmada.client import ApiError
from queues.karmada.objects import Reader
from queues.worker.state.workloads import WorkloadCache

log = logging.getLogger(__name__)

# The API server's discovery shows a changed CRD only after a moment.
SETTLE_SECONDS = 1.0
RETRY_SECONDS = 60.0


class KindCatalog:
    def __init__(self, reader: Reader, workloads: WorkloadCache) -> None:
        self._reader, self._workloads = reader, workloads
        self._in_use: set[str] = set()
        self._to_look_at: dict[str, float] = {}

    def set_interpreters(self, interpreters: list[Interpreted]) -> None:
        self.set(replace(self._workloads.context.kinds, interpreted=kinds.merge(interpreters)))

    def definitions_changed(self, group: str | None = None) -> None:
        stale = (each for each in self._in_use if group in (None, each.rpartition("/")[0]))
        self._to_look_at.update(dict.fromkeys(stale, self._workloads.clock.monotonic() + SETTLE_SECONDS))

    def discover_new(self) -> None:
        now = self._workloads.clock.monotonic()
        new = {info.binding.resource.api_version for info in self._workloads.changed()} - self._in_use - {""}
        self._in_use |= new
        if due := new.union(each for each, when in self._to_look_at.items() if when <= now):
            for api_version in due:
                self._look_at(api_version)
            self.set(replace(self._workloads.context.kinds, scalable=self._reader.scalable()))

    def set(self, after: Kinds) -> None:
        before, self._workloads.context.kinds = self._workloads.context.kinds, after
        if before == after:
            return
        moved: dict[str, bool] = {}
        for info in self._workloads:
            kind = info.binding.kind
            if kind not in moved:
                moved[kind] = _answers(before, kind) != _answers(after, kind)
            if moved[kind]:
                self._workloads.set_template(info, info.template, None)

    def _look_at(self, api_version: str) -> None:
        self._to_look_at.pop(api_version, None)
        try:
            self._reader.look_at(api_version)
        except ApiError as error:
            log.warning("Could not discover the kinds of %s: %s", api_version, error)
            self._to_look_at[api_version] = self._workloads.clock.monotonic() + RETRY_SECONDS


def _answers(known: Kinds, kind: str) -> object:
    evidence = [known.evidence(kind, sized=sized) for sized in (False, True)]
    return (
        evidence,
        known.ending(kind),
        known.size_rule(kind),
        known.can_hold_growth(kind),
        known.may_go_uncounted(kind),
    )
