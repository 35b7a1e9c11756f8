"""Reading the workloads of the bindings that are about to be evaluated."""

from dataclasses import replace

from queues import models
from queues.config import Config
from queues.core import names
from queues.core.admission.case import evidence_for, hides_its_size, is_managed
from queues.core.objects import template
from queues.core.objects.binding import Ref
from queues.core.objects.template import ABSENT, Template
from queues.core.sizing.fields import Lookup
from queues.core.sizing.reading import REFERRING_KINDS
from queues.karmada.client import ApiError, Json
from queues.karmada.objects import Reader
from queues.worker.state.info import WorkloadInfo
from queues.worker.state.policies import Policies
from queues.worker.state.workloads import WorkloadCache


class Templates:
    """The reads are part of the pass, so that the order of release never depends on which came back first."""

    def __init__(
        self, reader: Reader, lookup: Lookup, workloads: WorkloadCache, policies: Policies, config: Config
    ) -> None:
        self._reader, self._workloads, self._policies = reader, workloads, policies
        self._lookup, self._queue_keys = lookup, config.queue_keys
        self._usage_labels = config.usage_labels

    def read_changed(self) -> None:
        stale = [info for info in self._workloads.changed() if self._is_stale(info)]
        if not stale:
            return
        found = self._reader.read({info.binding.resource for info in stale}, self._convert)
        counts = self._own_counts(stale)
        policy_errors = self._policies.confirm([info for info in stale if info.binding.suspended])
        for info in stale:
            result, count = found[info.binding.resource] or ABSENT, counts.get(info.binding.resource)
            if info.binding.suspended and info.binding.policy in policy_errors:
                self._failed(info, policy_errors[info.binding.policy])
            elif isinstance(result, ApiError):
                self._failed(info, result)
            elif isinstance(count, ApiError):
                self._failed(info, count)
            else:
                read = result if count is None else replace(result, replicas=count)
                self._workloads.set_template(info, read, info.binding.resource.version)
                if self._needs_retry(info):
                    self._workloads.back_off(info)

    def _convert(self, raw: Json) -> Template:
        marked = template.read(raw, self._queue_keys, self._usage_labels)
        return template.with_size(marked, raw, self._workloads.context.kinds, self._lookup)

    def _own_counts(self, infos: list[WorkloadInfo]) -> dict[Ref, int | ApiError | None]:
        """The counts of workloads that Karmada may be unable to count. Only these can prove a zero."""
        context = self._workloads.context
        unsized = [
            i.binding for i in infos if hides_its_size(i.binding, evidence_for(i.binding, context), context)
        ]
        scalable = {binding.resource for binding in unsized if binding.kind in context.kinds.scalable}
        ruled = {binding.resource for binding in unsized if binding.kind in context.kinds.rules} - scalable
        by_scale = self._reader.read(scalable, lambda scale: int(scale["spec"].get("replicas", 0)), "/scale")
        return {**by_scale, **self._reader.read(ruled, template.read_replicas)}

    def _is_stale(self, info: WorkloadInfo) -> bool:
        binding, context = info.binding, self._workloads.context
        is_current = info.template_version == binding.resource.version
        if binding.unreadable or (is_current and not self._needs_retry(info)):
            return False
        backing_off = info.backoff and info.backoff.until > self._workloads.clock.monotonic()
        if backing_off and (is_current or info.template.error):
            return False
        wanted = binding.suspended or evidence_for(binding, context)
        return bool(wanted) and is_managed(binding, context)

    def _needs_retry(self, info: WorkloadInfo) -> bool:
        """Its size is unread for a cause that can go with no edit of it, such as a missing role or runtime."""
        binding, read = info.binding, info.template
        waits_for_size = (
            binding.suspended and not binding.parts and self._workloads.context.kinds.can_size(binding.kind)
        )
        return bool(
            read.error
            or (read.absent and waits_for_size)
            or (read.size_error and binding.kind in REFERRING_KINDS)
        )

    def _failed(self, info: WorkloadInfo, error: ApiError) -> None:
        known = info.template
        if info.template_version is None and not known.error and not info.binding.suspended:
            # Until it can be read, running work stays charged where the last leader charged it.
            rows = models.Workload.objects.filter(key=info.key)
            known = Template(queue=rows.values_list("queue", flat=True).first() or "")
        self._workloads.set_template(
            info, replace(known, error=names.printable(error, 500)), info.template_version
        )
        self._workloads.back_off(info)
