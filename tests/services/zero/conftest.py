from dataclasses import replace

import pytest
from django.utils import timezone

from queues.sandbox import prometheus
from queues.services.zero import idle
from tests.services.support import ADMIN
from tests.services.zero.support import Clock, Service


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with prometheus.running(tmp_path_factory.mktemp("prometheus")) as url:
        yield url


@pytest.fixture
def clock(db, plane, settings, monkeypatch):
    settings.KQ = replace(settings.KQ, kubeconfig=str(plane.kubeconfig))
    clock = Clock()
    monkeypatch.setattr(timezone, "now", lambda: clock.now)
    return clock


@pytest.fixture
def web(plane):
    return Service(plane.client)


@pytest.fixture
def rule(web, address):
    idle.set_address(actor=ADMIN, url=f"{address}/")
    return idle.save(
        actor=ADMIN, values={"workload": web.row.key, "query": "vector(0)", "idle_seconds": "1m"}
    )
