"""Usage as the leader would have recorded it, and reports on it."""

import uuid
from datetime import datetime

from queues.core.quota import resources
from queues.core.usage.records import milliseconds
from queues.models import FederationStatus
from queues.models.usage import UsageEvent, UsageInterval, UsageTerms
from queues.services.access import COMMAND_LINE
from queues.services.usage import prices, query, summing
from queues.services.usage.query import now
from queues.services.usage.report import Report

GPU = "nvidia.com/gpu"
WHOSE = {"queue": "research", "namespace": "team", "pool": "", "labels": {}, "workload": "team/job-job"}


def at(moment):
    """From text such as `2020-01-31T18:00`, in UTC. Milliseconds and None stay as they are."""
    return (
        milliseconds(datetime.fromisoformat(f"{moment}Z").timestamp()) if isinstance(moment, str) else moment
    )


def interval(start, end, amount=None, **values):
    amount = resources.read(amount or {"cpu": 1})
    return UsageInterval.objects.create(
        id=_id(), start=at(start), end=at(end), amount=amount, **WHOSE | values
    )


def event(moment, what, waited=None, **values):
    UsageEvent.objects.create(id=_id(), at=at(moment), what=what, waited=waited, **WHOSE | values)


def terms(queue, start, end=None, *, parents=(), guarantee=None):
    amounts = resources.read_capacity(guarantee or {})
    UsageTerms.objects.create(
        id=_id(),
        queue=queue,
        start=at(start),
        end=at(end),
        parents=parents,
        guarantee=amounts,
        contested=[*amounts],
    )


def price(resource, per_hour, since, pool=None):
    values = {"resource": resource, "per_hour": per_hour, "since": since, "pool": pool}
    return prices.save(actor=COMMAND_LINE, values=values)


def sum_until(moment):
    FederationStatus.objects.update(usage_until=at(moment))
    summing.catch_up()


def report(start, end, group_by="queue", *, actor=COMMAND_LINE, when=None, **more):
    when = at(when) or now()
    return Report(actor, query.parse({"from": start, "to": end, "group_by": group_by, **more}, when), when)


def column(found, name="hours", resource="cpu"):
    """By the row's keys, joined with spaces."""
    return {" ".join(row.keys.values()): row.hours(name).get(resource, 0) for row in found.rows}


def _id():
    return uuid.uuid4().hex
