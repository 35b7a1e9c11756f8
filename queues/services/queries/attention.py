"""What needs an operator's attention, as the overview lists it."""

import json
from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Subquery, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from queues.core import orders
from queues.core.admission import messages
from queues.core.admission.reasons import HELD_SCALE_UP, Flag, Reason
from queues.core.names import DEFAULT_QUEUE
from queues.core.quota import resources
from queues.core.quota.hierarchy import listed
from queues.core.quota.tree import QuotaScope
from queues.models import FederationStatus, Lease, QueueStatus
from queues.models.observed import FAILED_TO_START
from queues.services.access import Actor
from queues.services.notifications import destinations
from queues.services.queries.pool_map import PoolMap
from queues.services.queries.quota_view import QuotaView
from queues.services.queues.batch import MAX_QUEUES
from queues.services.zero import idle, schedules, stranded

OVER_CAPACITY, OVERDUE = "OverCapacity", "Overdue"
STRANDED, SCHEDULE_PROBLEM, IDLE_RULE_PROBLEM = "Stranded", "ScheduleProblem", "IdleRuleProblem"
DESTINATION_PROBLEM = "DestinationProblem"
POOLS = "Pools"
NAMED_AT_MOST = 3
# Work within its queue's guarantee should have its room well within this time.
ENTITLED_WAIT = timedelta(minutes=10)


class Item(NamedTuple):
    """`queue` or `code` says where to look: that queue, or the list of what has that code."""

    urgent: bool
    title: str
    advice: str
    queue: str = ""
    code: str = ""
    number: int = 0


_BY_CODE = {
    Reason.RELEASE_REFUSED: (True, "Releases refused", "Karmada did not take them. They are tried again."),
    Reason.UNSCHEDULABLE: (True, "Unschedulable", "Released and charged, but no cluster takes them."),
    Flag.NOT_STARTED: (True, "Not started", "Placed and charged, but no pod has become ready."),
    Flag.CANNOT_STOP: (
        True,
        "Cannot be stopped",
        "Due to stop, but that would lose data. They keep their room.",
    ),
    Flag.STOP_UNCONFIRMED: (
        True,
        "Stops not confirmed",
        "Their members are silent, so they are still charged.",
    ),
    Reason.NO_CLUSTER: (True, "No cluster", "None that is ready, untainted and unheld can take them."),
    Reason.BACKOFF: (
        False,
        "Gave their room back",
        "They were not placed or did not start, and are tried again.",
    ),
    FAILED_TO_START: (
        False,
        "Held after failed starts",
        "Mend what kept their pods from starting, and resume them.",
    ),
    Reason.TIME_LIMIT: (False, "Stopped at their time limit", "Resume them to grant that long again."),
    Reason.NEVER_FITS: (True, "Never fits", "Larger than a whole capacity: shrink them, or raise it."),
    Reason.UNREADABLE: (True, "Unreadable sizes", "Each names the field to correct."),
    Reason.DEPENDENCY_FAILED: (
        False,
        "Dependency failed",
        "A step that they run after failed, or their steps form a cycle or cannot be read.",
    ),
    Reason.UNKNOWN_QUEUE: (False, "Unknown queue", "Create the queue that they name, or move them."),
    Reason.NAMESPACE_NOT_ALLOWED: (False, "Namespace not allowed", "They name a queue that refuses them."),
    Reason.PARENT_QUEUE: (
        False,
        "Sent to a parent",
        "They name a queue that holds no work. Name one below it.",
    ),
    Reason.BLOCKED_BY_SERVICES: (False, "Blocked by services", "Work that never ends holds their room."),
    Reason.CANNOT_BORROW: (
        False,
        "Cannot borrow",
        "The room is promised to other queues. Raise their queue's guarantee, or let them be preempted.",
    ),
    HELD_SCALE_UP: (False, "Held scale-ups", "They run at their old size until released."),
    Flag.EDIT_HELD: (False, "Held edits", "The members run the version before, and get no later edit."),
    Flag.OUTGREW: (False, "Larger than released", "They are charged in full, even past capacity."),
    Flag.OVERRIDDEN: (
        False,
        "Enlarged by overrides",
        "What an override policy adds is charged, but never waits.",
    ),
    Flag.EVICTING: (False, "Evicted, and still running", "Charged until Karmada ends their eviction tasks."),
    Flag.OUTSIDE_POOLS: (
        False,
        "Outside its queue's pools",
        "It runs on until it ends, and is charged where it is.",
    ),
    Flag.CHARGED_ELSEWHERE: (
        False,
        "Charged to another queue",
        "The queue that it is routed to now does not limit it.",
    ),
    Flag.UNMETERED: (False, "Unmetered work", "It reports no size, so it is neither queued nor charged."),
}


def codes(*, urgent: bool) -> list[str]:
    """The reasons, flags and other codes for which a workload needs attention."""
    return [code for code, (is_urgent, *_) in _BY_CODE.items() if is_urgent == urgent]


def items(
    actor: Actor, quota: QuotaView, *, counts: Mapping[str, int], status: FederationStatus, lease: Lease
) -> list[Item]:
    """`counts` are those that the actor may see. The urgent come first."""
    found = [*_links(status, lease), *_capacities(actor, quota), *_guarantees(actor, quota), *_sleep(actor)]
    if not actor.limited:
        found += _federation(quota)
    if number := destinations.failing(actor).count():
        advice = "Their messages are kept, and tried again for a day."
        found.append(Item(False, "Notifications that fail", advice, code=DESTINATION_PROBLEM, number=number))
    found += [
        Item(*words, code=code, number=counts[code]) for code, words in _BY_CODE.items() if counts.get(code)
    ]
    return sorted(found, key=lambda item: not item.urgent)


def of_pools(pools: PoolMap) -> Iterator[Item]:
    """None of these is urgent."""
    if empty := [name for name in pools.pools if not pools.members(name)]:
        advice = f"No cluster belongs to {listed(empty)}, so no work can run there. Check the selector."
        yield Item(False, "Pools with no cluster", advice, code=POOLS, number=len(empty))
    if overlaps := pools.overlaps():
        advice = f"{listed(list(overlaps))}: each counts only in the first of its pools, by name."
        yield Item(False, "Clusters that match several pools", advice, code=POOLS, number=len(overlaps))


def _links(status: FederationStatus, lease: Lease) -> Iterator[Item]:
    if not lease.is_held:
        yield Item(True, "No worker", "Nothing is released until one runs. Start karmada-queues serve.")
    elif not status.is_current:
        yield Item(True, "Stale sync", "Nothing is released until the worker has caught up with Karmada.")
    if status.gate_registered is False and not status.observe_only:
        yield Item(True, "The gate is not registered", "Nothing is held. Run karmada-queues install.")
    if status.clusters_error:
        yield Item(False, "Clusters cannot be listed", "The last list that was read is used.")


def _federation(quota: QuotaView) -> Iterator[Item]:
    for name, error in quota.status.plugin_faults.items():
        defaults = " or ".join(orders.DEFAULTS.values())
        yield Item(True, f"The order {name} failed", f"The default ({defaults}) serves meanwhile. {error}")
    if over := quota.federation.over():
        yield Item(True, "The federation is over capacity", f"In {', '.join(over)}. Nothing is evicted.")


def _capacities(actor: Actor, quota: QuotaView) -> Iterator[Item]:
    over = over_capacity(actor, quota)
    for name in sorted(over)[:NAMED_AT_MOST]:
        yield Item(True, f"{name} is over capacity", f"In {over[name]}. Nothing is evicted.", queue=name)
    if (more := len(over) - NAMED_AT_MOST) > 0:
        yield Item(True, "More queues over capacity", "Nothing is evicted.", code=OVER_CAPACITY, number=more)
    in_use = QueueStatus.objects.filter(name=DEFAULT_QUEUE).exclude(used={})
    if actor.queues().filter(Exists(in_use), name=DEFAULT_QUEUE, capacity={}).exists():
        advice = "Work that no queue claims runs without limit. Give it a capacity."
        yield Item(False, "default is unlimited, and in use", advice, queue=DEFAULT_QUEUE)


def _guarantees(actor: Actor, quota: QuotaView) -> Iterator[Item]:
    if oversold := quota.tree.oversold:
        left = {name: quota.federation.capacity[name] for name in oversold}
        figures = (
            f"They come to {messages.limits(oversold)}, and the federation has {messages.limits(left)}. "
        )
        advice = f"{'' if actor.limited else figures}Each is scaled down in proportion."
        yield Item(True, "The clusters have shrunk below the guarantees", advice)
    late = overdue(actor, quota)
    for name in late[:NAMED_AT_MOST]:
        waited = messages.duration(ENTITLED_WAIT.total_seconds())
        advice = (
            f"Its first job is within it, and has waited over {waited}. Look for work that does not stop."
        )
        yield Item(True, f"{name} is not getting its guarantee", advice, queue=name)
    if (more := len(late) - NAMED_AT_MOST) > 0:
        advice = "Their first jobs are within them, and still wait."
        yield Item(True, "More queues without their guarantees", advice, code=OVERDUE, number=more)


def overdue(actor: Actor, quota: QuotaView) -> list[str]:
    """The queues whose entitled work has waited too long, the longest first."""
    limit = timezone.now() - ENTITLED_WAIT
    waits = ((status.entitled_since, name) for name, status in quota.statuses.items())
    return [
        name for _, name in sorted((at, name) for at, name in waits if at and at < limit and actor.sees(name))
    ]


def _sleep(actor: Actor) -> Iterator[Item]:
    if number := stranded.among(actor.workloads()).count():
        advice = "Their schedule or idle rule is deleted, paused or failing. Wake them, or mend it."
        yield Item(True, "Asleep, and may not wake", advice, code=STRANDED, number=number)
    if number := schedules.troubled(actor).count():
        advice = "A change failed or is overdue, or what they name is gone."
        yield Item(False, "Schedules with a problem", advice, code=SCHEDULE_PROBLEM, number=number)
    if number := idle.every(actor).filter(stranded.failing_rules()).count():
        advice = "They get no reading, or cannot act on it."
        yield Item(False, "Idle rules with a problem", advice, code=IDLE_RULE_PROBLEM, number=number)


def over_capacity(actor: Actor, quota: QuotaView) -> dict[str, str]:
    """The resources passed, by queue. Amounts are read as text, so that only those that changed are parsed."""
    used = Subquery(QueueStatus.objects.filter(name=OuterRef("name")).values("used"))
    rows = (
        actor.queues().order_by().values_list("name", Cast("capacity", TextField()), Cast(used, TextField()))
    )
    over = {name: _passed(capacity, use) for name, capacity, use in rows if use}
    over |= {name: ", ".join(quota.scope(name).over()) for name in filter(actor.sees, quota.parents())}
    return {name: passed for name, passed in over.items() if passed}


@lru_cache(maxsize=MAX_QUEUES)
def _passed(capacity: str, used: str) -> str:
    return ", ".join(QuotaScope("", resources.read_capacity(json.loads(capacity)), json.loads(used)).over())
