"""What Karmada can tell us about kinds: their interpreters, and which can be scaled."""

import logging
import time
from dataclasses import replace

from queues.core.objects import kinds
from queues.core.objects.kinds import Interpreted, Kinds
from queues.karmada.client import ApiError
from queues.karmada.objects import Reader
from queues.worker.state.workloads import WorkloadCache

log = logging.getLogger(__name__)

# Discovery follows a change of a CRD by a moment.
SETTLE_SECONDS = 1.0
RETRY_SECONDS = 60.0


class KindCatalog:
    def __init__(self, reader: Reader, ledger: WorkloadCache) -> None:
        self._reader, self._ledger = reader, ledger
        self._in_use: set[str] = set()
        self._to_look_at: dict[str, float] = {}

    def set_interpreters(self, interpreters: list[Interpreted]) -> None:
        self.set(replace(self._ledger.context.kinds, interpreted=kinds.merge(interpreters)))

    def definitions_changed(self, group: str | None = None) -> None:
        stale = (each for each in self._in_use if group in (None, each.rpartition("/")[0]))
        self._to_look_at.update(dict.fromkeys(stale, time.monotonic() + SETTLE_SECONDS))

    def look_at_new(self) -> None:
        entries, now = self._ledger.entries, time.monotonic()
        new = (
            {entries[key].binding.resource.api_version for key in self._ledger.changed} - self._in_use - {""}
        )
        self._in_use |= new
        if due := new.union(each for each, when in self._to_look_at.items() if when <= now):
            for api_version in due:
                self._look_at(api_version)
            self.set(replace(self._ledger.context.kinds, scalable=self._reader.scalable()))

    def set(self, after: Kinds) -> None:
        before, self._ledger.context.kinds = self._ledger.context.kinds, after
        if before == after:
            return
        moved: dict[str, bool] = {}
        for entry in self._ledger.entries.values():
            kind = entry.binding.kind
            if kind not in moved:
                moved[kind] = _answers(before, kind) != _answers(after, kind)
            if moved[kind]:
                entry.template_version = None
                self._ledger.changed[entry.key] = None

    def _look_at(self, api_version: str) -> None:
        self._to_look_at.pop(api_version, None)
        try:
            self._reader.look_at(api_version)
        except ApiError as error:
            log.warning("Could not discover the kinds of %s: %s", api_version, error)
            self._to_look_at[api_version] = time.monotonic() + RETRY_SECONDS


def _answers(known: Kinds, kind: str) -> object:
    evidence = [known.evidence(kind, sized=sized) for sized in (False, True)]
    return evidence, known.ending(kind), known.can_hold_growth(kind), known.may_go_uncounted(kind)
