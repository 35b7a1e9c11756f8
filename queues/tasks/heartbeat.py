import time

from queues.models import bulk
from queues.models.operations import Heartbeat
from queues.services.history import event_counts
from queues.tasks.periodic import each_tick, every


@each_tick
def beat() -> None:
    bulk.insert(Heartbeat, [{"id": 1, "at": time.time()}], replace=True)


every(30, "queues.tasks.heartbeat.store_tally")(event_counts.store)
