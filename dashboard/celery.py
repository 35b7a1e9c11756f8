"""The Celery application. A bootstep makes each worker also compete for the lease and release workloads."""

import pkgutil
import sys
import warnings
from importlib import import_module
from typing import Any

import django
from celery import Celery
from celery.exceptions import SecurityWarning
from celery.signals import task_prerun
from django.conf import settings
from django.db import close_old_connections

from queues import data_folder, tasks
from queues.tasks.periodic import SCHEDULE


def _broker() -> dict[str, Any]:
    if settings.BROKER_URL:
        return {"broker_url": settings.BROKER_URL, "broker_transport_options": {"socket_connect_timeout": 5}}
    messages = str(data_folder.ensure(settings.KQ.data_dir / "messages"))
    return {
        "broker_url": "filesystem://localhost//",
        "broker_transport": "dashboard.broker:Transport",
        "broker_transport_options": {
            "data_folder_in": messages,
            "data_folder_out": messages,
            "control_folder": str(data_folder.ensure(settings.KQ.data_dir / "exchanges")),
            "polling_interval": 1,
        },
    }


# Celery warns about running as root because of pickled messages, but this worker accepts only JSON.
warnings.filterwarnings("ignore", category=SecurityWarning)

django.setup()
for module in pkgutil.iter_modules(tasks.__path__):
    import_module(f"{tasks.__name__}.{module.name}")

app = Celery("karmada-queues")
app.conf.update(
    **_broker(),
    beat_schedule=SCHEDULE,
    # Releases do not need the broker, so the worker keeps running and retries for as long as it is down.
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    # Celery would connect to the database for each task, which costs more than an idle task does.
    CELERY_DB_REUSE_MAX=sys.maxsize,
)
# As for a request, a connection that is old or broken is replaced.
task_prerun.connect(lambda **_: close_old_connections(), weak=False)
app.steps["worker"].add(import_module("queues.worker.step").LeaderStep)
