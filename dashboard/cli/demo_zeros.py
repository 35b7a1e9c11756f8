"""Brings the demo's sample workloads to zero replicas, one in each possible way. Needs Django set up."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from queues.core.admission.reasons import State
from queues.core.errors import UserError
from queues.core.names import key_of
from queues.karmada.client import Client
from queues.sandbox import prometheus, tenants
from queues.sandbox.templates import DEPLOYMENT

if TYPE_CHECKING:
    from queues.models import Workload

PATIENCE = 60


def retire(client: Client) -> None:
    """Scale a workload to zero before the gate is registered, so that Karmada removes it from the members."""
    tenants.scale_retired(client, 2)
    _running(tenants.RETIRED, threading.Event())
    tenants.scale_retired(client, 0)


@contextmanager
def sleepers(folder: Path) -> Iterator[None]:
    """Put three workloads to sleep, in a thread because the first run has to download Prometheus."""
    stopped = threading.Event()
    thread = threading.Thread(target=_put_to_sleep, args=(folder, stopped), name="sleepers", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(3)


def _put_to_sleep(folder: Path, stopped: threading.Event) -> None:
    from queues.services.access import COMMAND_LINE
    from queues.services.errors import Conflict, Unavailable
    from queues.services.zero import idle, schedules, sleep

    now = datetime.now(UTC)
    night = {"sleep": f"{now:%H}:00", "wake": f"{now + timedelta(hours=11):%H}:00", "start_now": True}
    try:
        if workload := _running(tenants.BY_HAND, stopped):
            sleep.sleep(actor=COMMAND_LINE, workload=workload)
        if workload := _running(tenants.BY_SCHEDULE, stopped):
            schedules.save(actor=COMMAND_LINE, values={"scope": "workload", "target": workload.key, **night})
        if workload := _running(tenants.BY_IDLE_RULE, stopped):
            with prometheus.running(folder) as url:
                idle.set_address(actor=COMMAND_LINE, url=url)
                rule = {"workload": workload.key, "query": tenants.TRAFFIC, "idle_seconds": 15}
                idle.save(actor=COMMAND_LINE, values=rule)
                print(f"The sandbox's Prometheus, for idle rules, is at {url}", flush=True)
                stopped.wait()
    except (UserError, Conflict, Unavailable) as error:
        print(f"The demo goes on without some of its sleeping workloads: {error}", flush=True)


def _running(service: tuple[str, str], stopped: threading.Event) -> "Workload | None":
    from queues.models import Workload

    rows = Workload.objects.filter(key=DEPLOYMENT.binding_of(key_of(*service)), state=State.RUNNING)
    for _ in range(PATIENCE * 5):
        if (row := rows.first()) or stopped.wait(0.2):
            return row
    return None
