"""What a workload's page says of borrowing and preemption."""

from typing import NamedTuple

from queues.core import names
from queues.core.admission import messages
from queues.core.admission.reasons import State
from queues.core.quota.preemptibility import Preemptible, Terms
from queues.models import Queue, Workload
from queues.services.queries.quota_view import QuotaView


class Exposure(NamedTuple):
    """Each text is empty where no queue's settings make it matter."""

    borrowing: str = ""
    preemption: str = ""
    # For elastic work: the fewest replicas that it runs with, and how many it has room for now.
    floor: int = 0
    running: int = 0
    # The key of the workload that it gave room to, if the reader may see that one.
    preemptor: str = ""


def describe(quota: QuotaView, workload: Workload) -> Exposure:
    queue = quota.queues.get(workload.home) if workload.queue == workload.home else None
    if queue is None or workload.state == State.FINISHED:
        return Exposure()
    terms, contested = quota.terms(workload), bool(quota.scope(queue.name).contested)
    return Exposure(
        _borrowing(quota, workload) if contested and workload.charged else "",
        _preemption(queue, workload, terms, contested) if contested or queue.preempt_lower_priority else "",
        terms.floor,
        terms.count(workload.charged) if terms.floor else 0,
        quota.preemptor(workload),
    )


def _borrowing(quota: QuotaView, workload: Workload) -> str:
    borrowed = quota.scope(workload.queue).borrowed()
    if held := {name: borrowed[name] for name in quota.borrows(workload)}:
        return f"Yes: {workload.queue} is {messages.limits(held)} above its guarantee."
    return f"No: {workload.queue} is not above its guarantee in anything that this holds."


def _preemption(queue: Queue, workload: Workload, terms: Terms, contested: bool) -> str:
    if not terms.yields:
        return f"Never: {_protection(queue, workload)}."
    shrunk = f"shrunk to {terms.floor} replica{'' if terms.floor == 1 else 's'}"
    how = " or ".join(words for words, can in ((shrunk, terms.shrinks), ("stopped", terms.stops)) if can)
    causes = (
        (f"for another queue's guarantee while {queue.name} borrows", contested),
        (f"for work of higher priority in {queue.name}", queue.preempt_lower_priority),
    )
    spared = queue.min_runtime_seconds
    first = f" Not in the first {messages.duration(spared)} of a run." if spared else ""
    return f"It may be {how} {', or '.join(words for words, applies in causes if applies)}.{first}"


def _protection(queue: Queue, workload: Workload) -> str:
    traits = workload.core_traits
    if traits.preemptible is False:
        return f'its {names.PREEMPTIBLE} is "false"'
    if traits.preemptible is None and queue.preemptible == Preemptible.NONE:
        return f"{queue.name} lets nothing be preempted"
    if traits.preemptible is None and queue.preemptible == Preemptible.JOBS and not traits.is_job:
        return f"{queue.name} lets only work that ends be preempted"
    return workload.stop_obstacle.rstrip(".") or "no method would stop it without loss"
