"""Kubernetes Events on workloads, so that `kubectl describe` tells why one waits, and until when."""

import logging
import threading
from collections import OrderedDict
from datetime import UTC, datetime
from typing import NamedTuple

from django.db import Error, connection

from queues.config import Config
from queues.core import names
from queues.core.admission import messages
from queues.core.admission.messages import Facts
from queues.core.admission.reasons import Reason
from queues.core.objects.binding import Ref
from queues.core.stopping.history import Happening
from queues.karmada import paths
from queues.karmada.client import ApiError, Client, Json
from queues.worker.state.info import WorkloadInfo
from queues.worker.state.workloads import WorkloadCache
from queues.worker.status.places import LOOK_SECONDS, Places
from queues.worker.status.rows import Row

log = logging.getLogger(__name__)

MOST_WAITING = 2000
# So that an Event does not compete with the release that it tells of.
DELAY = 0.5


class PendingEvent(NamedTuple):
    about: Ref
    reason: str
    message: str
    at: float
    delay: float = DELAY


class EventRecorder:
    """Sends at a fixed rate. A workload keeps only its newest Event, and past a limit the oldest are dropped.

    Places in line take only the turns that no other Event wants.
    """

    def __init__(self, client: Client, workloads: WorkloadCache, config: Config) -> None:
        self._client, self._workloads = client, workloads
        self._per_second = 0 if config.observe_only else config.events_per_second
        self._waiting: OrderedDict[str, PendingEvent] = OrderedDict()
        self._places = Places()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        if self._per_second:
            threading.Thread(target=self._send_all, name="recorder", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify()

    def waiting(self, info: WorkloadInfo, row: Row) -> None:
        quota = self._workloads.scheduler.quota
        queue, federation = quota.scope(row["queue"]), quota.root
        # The job that room is saved for, or was given to, may be another tenant's.
        names_another = row["reason"] in (Reason.ROOM_SAVED, Reason.PREEMPTED)
        detail = "" if names_another else row["detail"]
        facts = Facts(queue, federation, row["namespace"], row["wants"], row["demand"], detail)._replace(
            options=[option.wants for option in info.evaluation.options], barriers=info.evaluation.barriers
        )
        self._add(
            info,
            row["reason"],
            f"Waiting in the queue {row['queue']}: {messages.word(row['reason'], facts)}",
        )

    def released(self, info: WorkloadInfo, queue: str, text: str) -> None:
        self._add(info, "Released", f"Released by the queue {queue}: {text}")

    def interrupted(self, info: WorkloadInfo, happening: Happening) -> None:
        """The Event that says why it waits comes just after this one, and must not take its place."""
        message = f"{happening.action.capitalize()} in the queue {info.evaluation.queue}: {happening.text}"
        if happening.for_workload.startswith(names.key_of(info.binding.namespace, "")):
            message += f", for {happening.for_workload}"
        self._add(info, happening.action.title().replace(" ", ""), message, slot=" interrupted")

    def _add(self, info: WorkloadInfo, reason: str, message: str, slot: str = "") -> None:
        if not self._per_second or not info.binding.resource.name:
            return
        with self._changed:
            self._waiting[info.key + slot] = PendingEvent(
                info.binding.resource, reason, message[:1000], self._workloads.clock.now()
            )
            if len(self._waiting) > MOST_WAITING:
                self._waiting.popitem(last=False)
            self._changed.notify()

    def _send_all(self) -> None:
        failing = False
        while not self._closed.is_set():
            if not (event := self._next_change() or self._next_place()):
                with self._changed:
                    self._changed.wait_for(lambda: self._waiting or self._closed.is_set(), LOOK_SECONDS)
                continue
            if self._closed.wait(
                min(max(event.at + event.delay - self._workloads.clock.now(), 0), event.delay)
            ):
                break
            try:
                self._client.create(
                    paths.collection("v1", "events", event.about.namespace or "default"), _manifest(event)
                )
                failing = False
            except ApiError as error:
                if not failing:
                    log.warning("Could not write an Event for %s: %s", event.about.name, error)
                failing = True
            self._closed.wait(1 / self._per_second)
        connection.close()

    def _next_change(self) -> PendingEvent | None:
        with self._changed:
            return self._waiting.popitem(last=False)[1] if self._waiting else None

    def _next_place(self) -> PendingEvent | None:
        in_line, now = self._workloads.scheduler.jobs, self._workloads.clock.now()
        try:
            while in_line and (notice := self._places.take(now)):
                # The stored forecast lags behind the scheduler.
                if notice.key in in_line:
                    return PendingEvent(notice.about, "InLine", notice.message, now, delay=0)
        except Error as error:
            log.warning("Could not read the places in line: %s", error)
            connection.close()
        return None


def _manifest(event: PendingEvent) -> Json:
    about, when = event.about, datetime.fromtimestamp(event.at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "metadata": {"generateName": "karmada-queues-"},
        "involvedObject": {
            "apiVersion": about.api_version,
            "kind": about.kind,
            "namespace": about.namespace,
            "name": about.name,
            "uid": about.uid,
        },
        "type": "Normal",
        "reason": event.reason,
        "message": event.message,
        "source": {"component": "karmada-queues"},
        "firstTimestamp": when,
        "lastTimestamp": when,
        "count": 1,
    }
