"""/metrics. It reads stored totals, single index entries, and the usage of the present quarter of an hour."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from django.conf import settings
from django.db import Error
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from rest_framework.exceptions import AuthenticationFailed

from queues.api.framework.authentication import AccountToken
from queues.core.admission.reasons import HELD_SCALE_UP, Flag, Reason, State
from queues.core.quota import pools
from queues.core.quota.resources import Resources
from queues.core.usage import tallies
from queues.core.usage.records import HOUR
from queues.core.usage.tallies import Measure
from queues.models import Cluster, Hold, Lease, Queue, QueueStatus, Workload
from queues.models.observed import FAILED_TO_START
from queues.models.operations import Heartbeat
from queues.services.access import Actor, actor_for_token
from queues.services.history import event_counts
from queues.services.notifications import destinations
from queues.services.queries.pool_map import PoolMap
from queues.services.queries.quota_view import QuotaView
from queues.services.usage import counters
from queues.services.zero import sleepers

PREFIX = "karmada_queues_"
SCRAPER = Actor("scraper")
REFUSAL = "Send Authorization: Bearer TOKEN, with KQ_METRICS_TOKEN or an API token.\n"
# Pending, yet not asking to run.
NOT_WAITING = (
    Reason.OWNER_SUSPENDED,
    Reason.STOPPING,
    Reason.TIME_LIMIT,
    Reason.AWAITING_DEPENDENCY,
    Reason.DEPENDENCY_FAILED,
)

Samples = Mapping[tuple[str, ...], float]


def view(request: HttpRequest) -> HttpResponse:
    try:
        if actor := _actor(request):
            return HttpResponse(generate_latest(Scrape(actor)), content_type=CONTENT_TYPE_PLAIN_0_0_4)
    except Error:
        return HttpResponse("the database does not answer\n", content_type="text/plain", status=503)
    return HttpResponse(
        REFUSAL, content_type="text/plain", status=401, headers={"WWW-Authenticate": "Bearer"}
    )


def _actor(request: HttpRequest) -> Actor | None:
    token, given = settings.METRICS_TOKEN, request.headers.get("Authorization", "")
    if settings.METRICS_PUBLIC or (token and constant_time_compare(given, f"Bearer {token}")):
        return SCRAPER
    try:
        found = AccountToken().authenticate(request)
    except AuthenticationFailed:
        return None
    return actor_for_token(found[1]) if found else None


class Scrape:
    def __init__(self, actor: Actor) -> None:
        self._actor, self._quota = actor, QuotaView(actor)
        self._status, self._parents = self._quota.status, self._quota.parents()
        pending = Workload.objects.filter(home=OuterRef("name"), state=State.PENDING)
        oldest = pending.exclude(reason__in=NOT_WAITING).order_by("since")
        self._queues = list(actor.queues().annotate(oldest=Subquery(oldest.values("since")[:1])))
        names = {queue.name for queue in self._queues}
        self._totals = [row for row in QueueStatus.objects.all() if row.name in names]
        holds = Hold.objects.filter(scope__in=(Hold.Scope.QUEUE, Hold.Scope.FEDERATION))
        self._held = set(holds.values_list("target", flat=True))

    def collect(self) -> Iterator[Metric]:
        yield from self._links()
        yield from self._amounts()
        yield from self._tree()
        yield from self._counts()
        yield from self._releases()
        yield from self._usage()
        yield from self._notifications()
        yield self._clusters()
        yield from self._pools()
        if not self._actor.limited:
            yield from self._federation()

    def _links(self) -> Iterator[Metric]:
        status, beat = self._status, Heartbeat.objects.values_list("at", flat=True).first()
        for name, meaning, value in (
            ("leader", "1 while a worker holds the lease.", Lease.load().is_held),
            ("sync_age_seconds", "Since the view of Karmada was last current.", _age(status.synced_at)),
            ("beat_age_seconds", "Since a periodic task last ran.", _age(beat)),
            ("gate_registered", "1 while the gate is registered.", bool(status.gate_registered)),
            ("observe_only", "1 while nothing is written to Karmada.", status.observe_only),
            ("federation_held", "1 while the whole federation is held.", "" in self._held),
        ):
            yield _gauge(name, meaning, (), {(): value})

    def _amounts(self) -> Iterator[Metric]:
        limits = {queue.name: queue.limits for queue in self._queues if queue.name not in self._parents}
        # Report 0 for a limited resource that is not in use, so that used / capacity has no gaps in a graph.
        used = {name: dict.fromkeys(limit, 0) for name, limit in limits.items()}
        used |= {row.name: used.get(row.name, {}) | row.used for row in self._totals}
        for name, meaning, amounts in (
            ("capacity", "A queue's capacity, in cores, bytes or units.", limits),
            ("used", "What is charged to a queue.", used),
            ("wanted", "What waits in a queue.", {row.name: row.wanted for row in self._totals}),
        ):
            yield from _by_resource(name, meaning, amounts)

    def _tree(self) -> Iterator[Metric]:
        """A parent's amounts have names of their own, so that no sum over queues counts anything twice."""
        quota, names = self._quota, [queue.name for queue in self._queues]
        parents = {name: quota.scope(name) for name in names if name in self._parents}
        limits = {name: scope.capacity for name, scope in parents.items()}
        used = {name: dict.fromkeys(scope.capacity, 0) | scope.used for name, scope in parents.items()}
        yield from _by_resource("parent_capacity", "The capacity of a queue that has children.", limits)
        yield from _by_resource("parent_used", "What is charged to all the queues below it.", used)
        shares = {} if quota.is_flat else {name: quota.share(name) for name in names}
        for part, meaning in (
            ("guarantee", "The guarantee in force."),
            ("borrowed", "Use above the guarantee."),
            ("lent", "The part of the guarantee that other queues use."),
        ):
            amounts = {
                name: dict.fromkeys(quota.scope(name).contested, 0) | getattr(share, part)
                for name, share in shares.items()
            }
            of_parents = {name: amounts.pop(name) for name in parents if name in amounts}
            yield from _by_resource(part, meaning, amounts)
            yield from _by_resource(f"parent_{part}", f"{meaning} For a queue that has children.", of_parents)
        since = {row.name: row.entitled_since for row in self._totals}
        waits: Samples = {(name,): _age(since[name]) if since.get(name) else 0 for name in names}
        yield _gauge(
            "entitled_wait_seconds",
            "How long its first job has waited within its guarantee.",
            ("queue",),
            waits,
        )
        info: Samples = {(queue.name, queue.parent): 1 for queue in self._queues}
        yield _gauge("queue_info", "Always 1. The parent is empty at the top.", ("queue", "parent"), info)

    def _counts(self) -> Iterator[Metric]:
        for name, meaning, label, codes in (
            ("workloads", "Workloads by state.", "state", State),
            ("waiting", "Workloads by the reason that they wait for.", "reason", Reason),
            ("flagged", "Workloads by flag.", "flag", Flag),
        ):
            yield _gauge(name, meaning, ("queue", label), self._count(set(codes)))
        held = {key[:1]: count for key, count in self._count({HELD_SCALE_UP}).items()}
        yield _gauge("held_scale_ups", "Running workloads whose scale-up waits.", ("queue",), held)
        found = self._count({FAILED_TO_START})
        failed: Samples = {
            (queue.name,): found.get((queue.name, FAILED_TO_START), 0) for queue in self._queues
        }
        yield _gauge("failed_to_start", "Workloads that are held after failed starts.", ("queue",), failed)
        asleep: Samples = sleepers.counts(self._actor.workloads())
        yield _gauge("asleep", "Workloads that were put to sleep here.", ("queue", "method"), asleep)
        waits: Samples = {(queue.name,): _age(queue.oldest) if queue.oldest else 0 for queue in self._queues}
        yield _gauge("longest_wait_seconds", "The longest wait that is still going on.", ("queue",), waits)
        holds: Samples = {(queue.name,): self._is_held(queue) for queue in self._queues}
        yield _gauge("queue_held", "1 while a queue, or one above it, is held.", ("queue",), holds)

    def _is_held(self, queue: Queue) -> bool:
        return queue.name in self._held or bool(queue.parent and self._quota.covering_hold(queue.name))

    def _count(self, codes: set[str]) -> Samples:
        return {
            (row.name, code): count
            for row in self._totals
            for code, count in row.counts.items()
            if code in codes
        }

    def _releases(self) -> Iterator[Metric]:
        releases = CounterMetricFamily(f"{PREFIX}releases", "Releases.", labels=["queue"])
        waits = HistogramMetricFamily(f"{PREFIX}wait_seconds", "Waits, at their release.", labels=["queue"])
        stops = CounterMetricFamily(
            f"{PREFIX}preemptions", "Its work stopped or shrunk for other work.", labels=["queue"]
        )
        tally = event_counts.current()
        for queue in self._queues:
            found = event_counts.of_queue(tally, queue.name)
            buckets = [
                (bound, found["buckets"].get(bound, 0))
                for bound in (*event_counts.BOUNDS, event_counts.EVERY)
            ]
            releases.add_metric([queue.name], buckets[-1][1])
            waits.add_metric([queue.name], buckets, found["seconds"])
            stops.add_metric([queue.name], found["preemptions"])
        return iter((releases, waits, stops))

    def _usage(self) -> Iterator[Metric]:
        totals = sorted(counters.totals(self._actor, self._status.usage_until).items())
        for name, meaning, measure, label, unit in (
            ("hours", "Cores, GiB or devices, times hours.", Measure.HELD, "resource", HOUR),
            ("borrowed_hours", "The part above the guarantee.", Measure.BORROWED, "resource", HOUR),
            ("estimated_hours", "The part that no worker watched.", Measure.ESTIMATED, "resource", HOUR),
            ("jobs", "Jobs' releases, preemptions and ends.", Measure.JOBS, "event", 1),
        ):
            family = CounterMetricFamily(f"{PREFIX}usage_{name}", meaning, labels=["queue", "pool", label])
            for place, tally in totals:
                for each, value in sorted(tallies.part(tally.sums, measure).items()):
                    family.add_metric([*place, each], value / unit)
            yield family

    def _notifications(self) -> Iterator[Metric]:
        labels = ("queue", "destination")
        rows = list(destinations.every(self._actor).defer("sealed_address", "gathered", "sending"))
        for name, meaning in (
            ("sent", "Messages that were delivered."),
            ("failed", "Attempts to send a message that failed."),
            ("dropped", "Notices that were given up after a day of failures."),
        ):
            counter = CounterMetricFamily(f"{PREFIX}notifications_{name}", meaning, labels=labels)
            for row in rows:
                counter.add_metric([row.queue, row.name], getattr(row, name))
            yield counter
        failing: Samples = {(row.queue, row.name): destinations.state(row) == "failing" for row in rows}
        yield _gauge("destination_failing", "1 while the last attempt to send there failed.", labels, failing)

    def _clusters(self) -> Metric:
        held = set(Hold.objects.filter(scope=Hold.Scope.CLUSTER).values_list("target", flat=True))
        samples: Samples = {(name,): name in held for name in Cluster.objects.values_list("name", flat=True)}
        return _gauge("cluster_held", "1 while a cluster is held.", ("cluster",), samples)

    def _pools(self) -> Iterator[Metric]:
        found = PoolMap()
        counts: Samples = {(pool,): len(found.members(pool)) for pool in found.pools}
        yield _gauge("pool_clusters", "How many clusters belong to a pool.", ("pool",), counts)
        usable = _samples({(pool,): found.usable(pool) for pool in found.pools})
        yield _gauge("pool_usable", "What a pool's ready clusters offer.", ("pool", "resource"), usable)
        overlaps: Samples = {(name,): len(each) for name, each in found.overlaps().items()}
        meaning = "How many pools match a cluster, where that is more than one."
        yield _gauge("cluster_overlapping_pools", meaning, ("cluster",), overlaps)

    def _federation(self) -> Iterator[Metric]:
        capacity = self._quota.federation.capacity
        used = dict.fromkeys(capacity, 0) | self._status.used
        promised = {**self._quota.federation.guarantee, **self._quota.tree.oversold}
        for name, meaning, amount in (
            ("capacity", "The federation's capacity.", capacity),
            ("used", "What is charged to all queues.", used),
            ("guaranteed", "The sum of the guarantees, as typed.", promised),
            ("unmanaged", "What unmanaged namespaces have placed.", self._status.unmanaged),
        ):
            yield from _amount_gauges(f"federation_{name}", meaning, (), {(): amount})


def _gauge(name: str, meaning: str, labels: tuple[str, ...], samples: Samples) -> Metric:
    family = GaugeMetricFamily(PREFIX + name, meaning, labels=labels)
    for values, number in sorted(samples.items()):
        family.add_metric(values, number)
    return family


def _by_resource(name: str, meaning: str, amounts: Mapping[str, Resources]) -> Iterator[Metric]:
    return _amount_gauges(name, meaning, ("queue",), {(queue,): each for queue, each in amounts.items()})


def _amount_gauges(
    name: str, meaning: str, labels: tuple[str, ...], amounts: Mapping[tuple[str, ...], Resources]
) -> Iterator[Metric]:
    """The parts in pools have a name of their own, so that no sum over resources counts anything twice."""
    whole = {values: pools.plain(each) for values, each in amounts.items()}
    parts = {
        (*values, pool): part
        for values, each in amounts.items()
        for pool, part in pools.by_pool(each).items()
    }
    yield _gauge(name, meaning, (*labels, "resource"), _samples(whole))
    yield _gauge(f"{name}_by_pool", f"{meaning} In one pool.", (*labels, "pool", "resource"), _samples(parts))


def _samples(amounts: Mapping[tuple[str, ...], Resources]) -> Samples:
    return {(*values, *key): n for values, each in amounts.items() for key, n in _units(each).items()}


def _units(amount: Resources) -> Samples:
    return {(name,): number / 1000 if name == "cpu" else number for name, number in amount.items()}


def _age(moment: datetime | None) -> float:
    return max((timezone.now() - moment).total_seconds(), 0) if moment else float("inf")
