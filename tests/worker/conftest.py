import pytest

from queues.karmada.reflector import Reflector
from tests.worker.memory_karmada import FakeClock, MemoryKarmada
from tests.worker.stepped_worker import SteppedWorker


@pytest.fixture
def karmada():
    return MemoryKarmada(FakeClock())


@pytest.fixture
def worker(db, karmada, monkeypatch):
    monkeypatch.setattr(Reflector, "start", lambda reflector: None)
    worker = SteppedWorker(karmada)
    yield worker
    worker.end_term()
