"""Reading the workloads of the bindings that are about to be judged."""

import time
from dataclasses import replace
from functools import partial

from queues import models
from queues.config import Config
from queues.core import names
from queues.core.admission.evaluation import evidence_for, hides_its_size, is_managed
from queues.core.objects import template
from queues.core.objects.template import ABSENT, Template
from queues.karmada.client import ApiError
from queues.karmada.objects import Reader
from queues.worker.state.info import WorkloadInfo
from queues.worker.state.policies import Policies
from queues.worker.state.workloads import WorkloadCache


class Templates:
    """The reads are part of the pass, so that the order of release never depends on which came back first."""

    def __init__(self, reader: Reader, ledger: WorkloadCache, policies: Policies, config: Config) -> None:
        self._reader, self._ledger, self._policies = reader, ledger, policies
        self._convert = partial(template.read, queue_keys=config.queue_keys)

    def read_changed(self) -> None:
        entries = self._ledger.entries
        stale = [entries[key] for key in self._ledger.changed if self._is_stale(entries[key])]
        if not stale:
            return
        found = self._reader.read({entry.binding.resource for entry in stale}, self._convert)
        context = self._ledger.context
        uncounted = {
            entry.binding.resource
            for entry in stale
            if entry.binding.kind in context.kinds.scalable
            and hides_its_size(entry.binding, evidence_for(entry.binding, context), context)
        }
        counts = self._reader.read(uncounted, lambda scale: int(scale["spec"].get("replicas", 0)), "/scale")
        policy_errors = self._policies.confirm([entry for entry in stale if entry.binding.suspended])
        for entry in stale:
            result, count = found[entry.binding.resource] or ABSENT, counts.get(entry.binding.resource)
            if entry.binding.suspended and entry.binding.policy in policy_errors:
                self._failed(entry, policy_errors[entry.binding.policy])
            elif isinstance(result, ApiError):
                self._failed(entry, result)
            elif isinstance(count, ApiError):
                self._failed(entry, count)
            else:
                entry.template = result if count is None else replace(result, replicas=count)
                entry.template_version = entry.binding.resource.version

    def _is_stale(self, entry: WorkloadInfo) -> bool:
        binding, context = entry.binding, self._ledger.context
        if entry.template_version == binding.resource.version or binding.unreadable:
            return False
        if entry.template.error and entry.setback and entry.setback.until > time.monotonic():
            return False
        # Work that we released stays in its queue whatever its labels now say.
        settled = (
            entry.template_version is not None
            and binding.replicas
            and binding.released_to in context.router.queues
        )
        wanted = binding.suspended or (not settled and evidence_for(binding, context))
        return bool(wanted) and is_managed(binding, context)

    def _failed(self, entry: WorkloadInfo, error: ApiError) -> None:
        known = entry.template
        if entry.template_version is None and not known.error and not entry.binding.suspended:
            # Until it can be read, running work stays charged where the last leader charged it.
            rows = models.Workload.objects.filter(key=entry.key)
            known = Template(queue=rows.values_list("queue", flat=True).first() or "")
        entry.template = replace(known, error=names.printable(error, 500))
        self._ledger.set_back(entry)
