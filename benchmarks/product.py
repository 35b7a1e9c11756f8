"""The product's real processes on one database, driven through its own commands and API."""

import json
import re
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from benchmarks import processor
from benchmarks.federation import CONCURRENCY, PROBE, Federations, Size
from queues.karmada.client import Json
from tests.e2e.stack import Stack, eventually
from tests.servers import Postgres, Valkey

DATABASES = ["SQLite", "PostgreSQL"]
PASSWORD = "for the benchmark alone"
AWAITED_FORECAST = """
import time
from queues.models.forecast import Forecaster, Prospect
from queues.services.forecast import forecaster
began = time.perf_counter()
{ask}
while not Forecaster.objects.exclude(fingerprint="").exists():
    time.sleep(0.05)
print(time.perf_counter() - began, Prospect.objects.filter(position__isnull=False).count())
"""


class Product:
    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        stack.settings |= {"KQ_RELEASE_CONCURRENCY": CONCURRENCY, "KQ_LEASE_SECONDS": 10}
        # No scheduler runs to place a release, which would otherwise be taken back after a minute.
        stack.settings["KQ_PLACEMENT_TIMEOUT_SECONDS"] = 86400
        # Without the last, work that runs already would be taken for the work of a lost database.
        self._run(
            f"from queues.services import accounts; accounts.set_password('tests', {PASSWORD!r}, admin=True); "
            "from django.utils.timezone import now; from queues.models import FederationStatus; "
            "FederationStatus.objects.update(has_listed=True, synced_at=now())"
        )
        stack.start("gate")
        stack.start("web")

    def set_capacity(self, size: Size, cpus: int) -> None:
        """Of every queue, in one edit. Each has a priority of its own, so that the order is plain."""
        queues = [
            {"name": name, "priority": size.queues - index, "capacity": {"cpu": cpus}, "namespaces": [name]}
            for index, name in enumerate(size.namespaces())
        ]
        self.apply({"queues": [*queues, {"name": PROBE, "namespaces": [PROBE]}]})

    def apply(self, setup: Json) -> None:
        path = self.stack.folder / "queues.json"
        path.write_text(json.dumps(setup))
        self.stack.command("apply", str(path))

    def wait_until_written(self, pending: int) -> None:
        """Until the database shows this many waiting for room, and the worker has gone quiet."""

        began = datetime.now(UTC)

        def written() -> None:
            time.sleep(0.5)
            federation = self.stack.api.get("federation/")
            stuck = sum(federation["counts"].get(reason, 0) for reason in ("QueueFull", "NeverFits"))
            # A worker that has just started still shows the last one's figures.
            fresh = federation["synced_at"] and datetime.fromisoformat(federation["synced_at"]) > began
            assert fresh and federation["pending"] == stuck == pending, f"{pending} should wait: {federation}"

        eventually(written, 300)
        self.wait_until_quiet()

    def wait_until_quiet(self, seconds: float = 1) -> None:
        eventually(lambda: self._is_quiet(seconds), 300)

    @contextmanager
    def forecasting(self) -> Iterator[None]:
        """A forecast starts at once, and the one under way at the end is waited for."""
        self._run("from queues.models.forecast import Forecaster; Forecaster.objects.all().delete()")
        self.stack.start("beat")
        yield
        self.stack.stop("beat")
        self.wait_until_quiet()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.stack.processes["worker"].send_signal(signal.SIGSTOP)
        yield
        self.stack.processes["worker"].send_signal(signal.SIGCONT)

    def make_forecast(self) -> int:
        """Have the worker make one. Returns how many jobs then have a position."""
        with self.forecasting():
            return int(self._run(AWAITED_FORECAST.format(ask="")).split()[-1])

    def time_forecast(self) -> tuple[float, int]:
        """The seconds from asking for a first forecast until it is stored, and how many jobs then have a position."""
        seconds, positions = self._run(AWAITED_FORECAST.format(ask="forecaster.refresh()")).split()[-2:]
        return float(seconds), int(positions)

    def processor_seconds(self, name: str) -> float:
        """Of one of our processes, and its children."""
        return sum(each.seconds for each in self._family(name))

    def processor_seconds_of_each(self) -> dict[str, float]:
        return {name: self.processor_seconds(name) for name in self.stack.processes}

    def mebibytes(self, measure: str = "VmRSS", name: str = "worker") -> float:
        status = Path(f"/proc/{self.stack.processes[name].pid}/status").read_text()
        return int(re.findall(rf"{measure}:\s*(\d+)", status)[0]) / 1024

    def _is_quiet(self, seconds: float) -> bool:
        before = self.processor_seconds("worker")
        time.sleep(seconds)
        alone = sum(not each.ended for each in self._family("worker")) == 1
        return alone and self.processor_seconds("worker") - before < 0.1 * seconds

    def _family(self, name: str) -> list[processor.Process]:
        return [each for each in processor.processes() if each.session == self.stack.processes[name].pid]

    def _run(self, code: str) -> str:
        return str(self.stack.command("shell", "-c", code).stdout)


@contextmanager
def started(database: str, parent: Path, federations: Federations) -> Iterator[Product]:
    """With an empty database, and its gate and web server running."""
    with ExitStack() as stack:
        folder, settings = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=parent))), {}
        if database == "PostgreSQL":
            settings["KQ_DATABASE_URL"] = stack.enter_context(Postgres(folder)).url
            settings["KQ_BROKER_URL"] = stack.enter_context(Valkey(folder)).url
        yield Product(stack.enter_context(Stack(folder, federations.kubeconfig, **settings)))
