"""A month of made-up usage and prices for the demo's queues. Import it once Django is set up."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from django.db import transaction

from queues.core.quota import pools
from queues.core.quota.tree import QuotaScope, QuotaTree
from queues.core.usage.records import DAY, HOUR, Ending, JobCount, Readiness, quarter_start, row_id
from queues.models import Federation, FederationStatus, Pool, Queue, bulk
from queues.models.usage import UsageEvent, UsageInterval, UsageProgress, UsageTerms
from queues.services.access import COMMAND_LINE
from queues.services.usage import prices, query, summing
from queues.worker.status.usage_terms import terms_of

DAYS = 31
GPU = "nvidia.com/gpu"
PRICES = {"cpu": "0.04", "memory": "0.005", GPU: "1.80", "pods": "0"}
PROJECTS = ("made-up-search", "made-up-speech", "made-up-vision")
# A queue runs up to this many made-up jobs at once.
LANES = 4
ENDINGS = {
    Ending.SUCCEEDED.value: 84,
    Ending.FAILED.value: 8,
    Ending.DELETED.value: 3,
    JobCount.PREEMPTED.value: 5,
}

Row = dict[str, Any]


def make_up() -> None:
    """Call it once the queues exist, and before a worker has run."""
    end = quarter_start(query.now())
    start = end - end % DAY - DAYS * DAY
    quota, draw = QuotaTree(), random.Random(0)
    federation = Federation.load().as_core(held=False, status=FederationStatus())
    quota.configure([queue.as_core(held=False) for queue in Queue.objects.all()], federation)
    any_pool = list(Pool.objects.values_list("name", flat=True))
    runs = [
        run
        for queue in Queue.leaves().exclude(namespaces=[])
        for _ in range(LANES)
        for run in _lane(draw, queue, quota.scope(queue.name), queue.pools or any_pool, range(start, end))
    ]
    terms = [
        {"id": row_id(name, start), "queue": name, **found, "start": start, "end": end}
        for name in Queue.objects.values_list("name", flat=True)
        if (found := terms_of(quota.scope(name)))
    ]
    since = datetime.fromtimestamp(start / 1000, UTC)
    with transaction.atomic():
        bulk.insert(UsageInterval, runs)
        bulk.insert(UsageEvent, [event for run in runs for event in _events(draw, run)])
        bulk.insert(UsageTerms, terms)
        UsageProgress.objects.update(made_up_until=end)
        for resource, per_hour in PRICES.items():
            prices.save(
                actor=COMMAND_LINE, values={"resource": resource, "per_hour": per_hour, "since": since}
            )
    summing.catch_up(end)


def _lane(
    draw: random.Random, queue: Queue, scope: QuotaScope, in_pools: list[str], span: range
) -> Iterator[Row]:
    """One job after another, with longer pauses at weekends."""
    ceiling = pools.plain(scope.ceiling())
    has_gpus = any(
        name.startswith(GPU) and most for name, most in {**scope.guarantee, **scope.capacity}.items()
    )
    cores, gpus = max(ceiling.get("cpu", 16_000) // 1000 // LANES, 1), max(ceiling.get(GPU, 0) // LANES, 1)
    namespace, at = queue.namespaces[0], span.start
    while True:
        weekend = datetime.fromtimestamp(at / 1000, UTC).weekday() >= 5
        at += round(draw.expovariate(1 / (9 if weekend else 1.5)) * HOUR)
        if (end := at + round(draw.uniform(0.5, 8) * HOUR)) >= span.stop:
            return
        cpu, stuck = draw.randint(-(-cores // 2), cores), draw.random() < 0.03
        key = f"{namespace}/made-up-{draw.getrandbits(24):06x}-job"
        yield {
            "id": row_id(key, at),
            "queue": queue.name,
            "namespace": namespace,
            "pool": draw.choice(in_pools or [pools.NO_POOL]),
            "labels": {"project": draw.choice(PROJECTS)},
            "workload": key,
            "binding_uid": key,
            "amount": {"cpu": cpu * 1000, "memory": cpu * 2**32, "pods": 1}
            | ({GPU: gpus} if has_gpus else {}),
            "start": at,
            "end": end,
            "ending": Ending.DELETED if stuck else draw.choices(list(ENDINGS), list(ENDINGS.values()))[0],
            "readiness": Readiness.NEVER if stuck else Readiness.READY,
        }
        at = end


def _events(draw: random.Random, run: Row) -> Iterator[Row]:
    whose = {name: run[name] for name in ("queue", "namespace", "pool", "labels", "workload")}
    released = run["start"], JobCount.RELEASED, draw.lognormvariate(5, 1.4)
    for at, what, waited in (released, (run["end"], run["ending"], None)):
        yield {"id": row_id(run["id"], what), **whose, "at": at, "what": what, "waited": waited}
