import pytest

from queues.karmada.reflector import Reflector
from tests.worker.memory_karmada import FakeClock, MemoryKarmada
from tests.worker.memory_members import MemoryMembers
from tests.worker.stepped_worker import SteppedWorker


@pytest.fixture
def karmada():
    return MemoryKarmada(FakeClock())


@pytest.fixture
def worker(db, karmada, monkeypatch):
    monkeypatch.setattr(Reflector, "start", lambda reflector: None)
    monkeypatch.setattr("queues.services.karmada._client", lambda kubeconfig: karmada)
    monkeypatch.setattr("queues.services.zero.keeping.PAUSE", 0)
    # However busy the machine is, a pass waits for its reads.
    monkeypatch.setattr("queues.worker.state.slow_reads.PATIENCE", 60)
    monkeypatch.setattr("queues.worker.state.slow_reads.SHORT_PATIENCE", 60)
    worker = SteppedWorker(karmada)
    yield worker
    worker.end_term()


@pytest.fixture
def members(worker, karmada):
    made = MemoryMembers(karmada)
    worker.more_controllers.append(made.reconcile)
    return made
