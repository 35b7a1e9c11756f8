"""Reading the workloads of the bindings that are about to be evaluated."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from queues import models
from queues.config import Config
from queues.core import names
from queues.core.admission.case import evidence_for, hides_its_size, is_managed
from queues.core.objects import template
from queues.core.objects.binding import Ref
from queues.core.objects.kinds import Kinds
from queues.core.objects.template import ABSENT, Template
from queues.core.sizing.fields import Lookup
from queues.core.sizing.reading import REFERRING_KINDS
from queues.karmada.client import ApiError, Json
from queues.karmada.objects import Reader
from queues.worker.state.info import WorkloadInfo
from queues.worker.state.policies import Policies
from queues.worker.state.slow_reads import Answer, Lane, Read, Results, SlowReads
from queues.worker.state.workloads import WorkloadCache

SLOW = ApiError(0, "Karmada is slow to answer for it")


class Templates:
    """A workload that is slow to read is evaluated like one that could not be read, until its answer comes."""

    def __init__(
        self,
        reader: Reader,
        reads: SlowReads,
        lookup: Lookup,
        workloads: WorkloadCache,
        policies: Policies,
        config: Config,
    ) -> None:
        self._reader, self._reads, self._workloads, self._policies = reader, reads, workloads, policies
        self._lookup, self._queue_keys = lookup, config.queue_keys
        self._usage_labels = config.usage_labels
        self._is_first_pass = True

    def read_changed(self) -> None:
        workloads = self._workloads
        answers = {i: answer for i, answer in self._reads.take_late().items() if workloads.get(i.key) is i}
        self._store(answers)
        if stale := self._stale():
            # What runs cannot be charged in full until it has been read, so a new view waits for every answer.
            answers = self._reads.run(list(self._plan(stale)), patient=self._is_first_pass)
            self._store(answers)
            for info in stale:
                if info not in answers and not info.template.error:
                    self._mark_unread(info, SLOW)
        self._is_first_pass = False

    def _stale(self) -> list[WorkloadInfo]:
        workloads, reads = self._workloads, self._reads
        for info in [i for i in reads.timed_out if workloads.get(i.key) is not i or not self._is_wanted(i)]:
            del reads.timed_out[info]
        stale = [info for info in workloads.changed() if self._is_stale(info)]
        # Those of a kind that timed out are tried again together, so that they rejoin their lines together.
        if retried := {info.binding.kind for info in stale if info in reads.timed_out}:
            stale += (info for info in reads.timed_out if info.binding.kind in retried)
        return [info for info in dict.fromkeys(stale) if info not in reads.under_way]

    def _plan(self, stale: list[WorkloadInfo]) -> Iterator[Read]:
        context = self._workloads.context
        lanes: dict[Lane, list[WorkloadInfo]] = defaultdict(list)
        for info in stale:
            lanes[Lane(info.binding.kind, info in self._reads.timed_out)].append(info)
        for lane, infos in lanes.items():
            together = self._reader.would_list(infos[0].binding.resource, len(infos))
            for group in [infos] if together else ([info] for info in infos):
                refs = {info: info.binding.resource for info in group}
                bindings = (info.binding for info in group)
                unsized = {
                    b.resource for b in bindings if hides_its_size(b, evidence_for(b, context), context)
                }
                fetch = partial(self._fetch, lane.kind, set(refs.values()), unsized, context.kinds)
                yield Read(lane, refs, context.kinds, fetch)

    def _fetch(self, kind: str, refs: set[Ref], unsized: set[Ref], kinds: Kinds) -> Results:
        """Runs in another thread."""

        def convert(raw: Json) -> Template:
            marked = template.read(raw, self._queue_keys, self._usage_labels)
            return template.with_size(marked, raw, kinds, self._lookup)

        results = {ref: found or ABSENT for ref, found in self._reader.read(refs, convert).items()}
        readable = {ref for ref in unsized if not isinstance(results[ref], ApiError)}
        for ref, count in self._own_counts(kind, readable, kinds).items():
            if isinstance(count, ApiError):
                results[ref] = count
            elif count is not None and isinstance(read := results[ref], Template):
                results[ref] = replace(read, replicas=count)
        return results

    def _own_counts(self, kind: str, refs: set[Ref], kinds: Kinds) -> dict[Ref, int | ApiError | None]:
        """The counts of workloads that Karmada may be unable to count. Only these can prove a zero."""
        if kind in kinds.scalable:
            return self._reader.read(refs, lambda scale: int(scale["spec"].get("replicas", 0)), "/scale")
        return self._reader.read(refs, template.read_replicas) if kind in kinds.rules else {}

    def _store(self, answers: dict[WorkloadInfo, Answer]) -> None:
        if not answers:
            return
        workloads = self._workloads
        policy_errors = self._policies.confirm([info for info in answers if info.binding.suspended])
        for info, (version, kinds, result) in answers.items():
            if info.binding.suspended and info.binding.policy in policy_errors:
                self._failed(info, policy_errors[info.binding.policy])
            elif isinstance(result, ApiError):
                self._failed(info, result)
            elif (version, kinds) != (info.binding.resource.version, workloads.context.kinds):
                # It changed while it was being read. This is the best that we know, but releases nothing.
                workloads.set_template(info, replace(result, error=str(SLOW)), None)
            else:
                workloads.set_template(info, template.to_keep(result, info.binding), version)
                if self._needs_retry(info):
                    workloads.back_off(info)

    def _is_stale(self, info: WorkloadInfo) -> bool:
        is_current = info.template_version == info.binding.resource.version
        if is_current and not self._needs_retry(info):
            return False
        backing_off = info.backoff and info.backoff.until > self._workloads.clock.monotonic()
        if backing_off and (is_current or info.template.error):
            return False
        return self._is_wanted(info)

    def _is_wanted(self, info: WorkloadInfo) -> bool:
        binding, context = info.binding, self._workloads.context
        wanted = binding.suspended or evidence_for(binding, context)
        return bool(wanted) and not binding.unreadable and is_managed(binding, context)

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
        self._mark_unread(info, error)
        self._workloads.back_off(info)

    def _mark_unread(self, info: WorkloadInfo, error: ApiError) -> None:
        known = info.template
        if info.template_version is None and not known.error and not info.binding.suspended:
            # Until it can be read, running work stays charged where the last leader charged it.
            rows = models.Workload.objects.filter(key=info.key)
            known = Template(queue=rows.values_list("queue", flat=True).first() or "")
        self._workloads.set_template(
            info, replace(known, error=names.printable(error, 500)), info.template_version
        )
