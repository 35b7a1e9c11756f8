"""Our own parts: the database, the broker, the worker and beat."""

import time
from collections.abc import Iterator
from datetime import timedelta

import redis
from django.conf import settings
from django.db import Error, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Count, F
from django.utils import timezone
from kombu.exceptions import OperationalError

from dashboard import storage
from dashboard.doctor.finding import Finding, Level, failed, ok, unchecked, warning
from queues import data_folder
from queues.core.admission.reasons import Flag
from queues.core.objects.kinds import Kinds, kind_id, remedy_for_unmetered
from queues.models import Federation, FederationStatus, Hold, KindRule, Lease, Workload
from queues.models.operations import Heartbeat
from queues.tasks.periodic import TICK

BEAT_SILENCE = timedelta(seconds=5 * TICK)
MAKE_ROOM = "Free some disk space, or make the folder writable. The worker then resumes by itself."
START = "Run `karmada-queues serve`, or `karmada-queues run {}`, with these same settings, and read its log."


def findings(missing: str | None) -> Iterator[Finding]:
    """`missing` is the message for an SQLite file that does not exist."""
    if missing:
        remedy = (
            "Set KQ_DATA_DIR or KQ_DATABASE_URL as the server has it. `karmada-queues serve` makes a new one."
        )
        yield failed("database", missing, remedy)
        yield from unchecked("the database", "broker", "worker", "beat", "kinds")
        return
    yield (stored := _database())
    yield (broker := _broker())
    if stored.level != Level.OK:
        yield from unchecked("the database", "worker", "beat", "kinds")
        return
    yield (worker := _worker())
    if broker.level == Level.OK and Lease.load().is_held:
        yield _beat()
    else:
        yield from unchecked("the broker and a worker", "beat")
    yield from unchecked("a worker", "kinds") if worker.level == Level.FAILED else _kinds()
    if worker.level != Level.FAILED:
        yield from _slow_kinds()


def _database() -> Finding:
    if (file := storage.sqlite_file()) and (cause := data_folder.why_unwritable(file.parent)):
        return failed("database", f"cannot write in {file.parent}: {cause}", MAKE_ROOM)
    try:
        executor = MigrationExecutor(connection)
        if due := executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return failed("database", f"migrations not applied: {len(due)}", "Run `karmada-queues migrate`.")
        # Try a write that changes nothing, since a read-only replica would pass a read.
        with transaction.atomic():
            Federation.objects.update(resyncs=F("resyncs"))
    except Error as error:
        remedy = "Check that it runs, takes writes and has disk space, and that KQ_DATABASE_URL names it."
        return failed("database", str(error), remedy)
    return ok("database", f"{connection.display_name}, migrated")


def _broker() -> Finding:
    if not settings.BROKER_URL:
        if cause := data_folder.why_unwritable(folder := settings.KQ.data_dir):
            return failed("broker", f"cannot write in {folder}: {cause}", MAKE_ROOM)
        return ok("broker", f"embedded, in {folder}")
    from dashboard.celery import app

    try:
        with app.connection_for_write() as broker:
            broker.connect()
    except (OperationalError, redis.RedisError, ValueError) as error:
        return failed("broker", str(error), "Check that Valkey runs, and that KQ_BROKER_URL names it.")
    return ok("broker", "it answers")


def _worker() -> Finding:
    lease, status = Lease.load(), FederationStatus.load()
    if not lease.is_held:
        return failed("worker", "none leads, so nothing is released", START.format("worker"))
    if not status.is_current:
        cause = (
            f"releases nothing: {status.sync_error}"
            if status.sync_error
            else "its list of bindings is not current"
        )
        remedy = "If it has just started, wait. Otherwise check its KUBECONFIG, and read its log."
        return failed("worker", f"{lease.holder} leads, but {cause}", remedy)
    if hold := Hold.objects.filter(scope=Hold.Scope.FEDERATION).first():
        remedy = "Resume the federation on the overview page when you are ready."
        return warning("worker", f"the federation is held {hold.wording}", remedy)
    if status.clusters_error:
        remedy = "Check karmada-aggregated-apiserver. The last list that was read is used meanwhile."
        return warning("worker", f"it cannot list clusters: {status.clusters_error}", remedy)
    return ok("worker", f"{lease.holder} leads, and is in sync")


def _beat() -> Finding:
    # Wait one tick, in case beat has only just started and has sent no task yet.
    deadline = time.monotonic() + TICK + 3
    while not Heartbeat.objects.filter(at__gt=timezone.now() - BEAT_SILENCE).exists():
        if time.monotonic() > deadline:
            text = "no periodic task has run lately, so schedules, forecasts and resyncs have stopped"
            return failed("beat", text, START.format("beat"))
        time.sleep(0.2)
    return ok("beat", "its tasks reach a worker")


def _kinds() -> list[Finding]:
    rows = Workload.objects.filter(flags__contains=Flag.UNMETERED).values_list("api_version", "kind")
    found = [(kind_id(version, kind), count) for version, kind, count in rows.annotate(Count("key"))]
    return [
        warning(
            "kinds",
            f"{kind} reports no size, so is neither queued nor charged: {count}",
            f"For this kind, {remedy_for_unmetered(kind)}.",
        )
        for kind, count in sorted(found)
    ] or [ok("kinds", "no workload is unmetered")]


def _slow_kinds() -> Iterator[Finding]:
    for kind, count in sorted(FederationStatus.load().slow_kinds.items()):
        text = f"{kind} is slow to read" + (
            f", and workloads of it are still unread: {count}" if count else ""
        )
        remedy = (
            "Check the conversion webhook or the API server that serves it. What is unread is not released."
        )
        yield warning("reads", text, remedy)


def kind_rules() -> Kinds:
    try:
        return Kinds({rule.kind: rule.as_core() for rule in KindRule.objects.all()})
    except Error:  # The "database" check reports this.
        return Kinds()


def kinds_in_use(flag: str = "") -> list[tuple[str, str]]:
    """The API version and kind of each workload, or of each that has this flag."""
    try:
        rows = Workload.objects.filter(flags__contains=flag)
        return list(rows.values_list("api_version", "kind").distinct())
    except Error:  # The "database" check reports this.
        return []
