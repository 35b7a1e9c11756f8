"""The product's real processes on one database, driven through its own commands and API."""

import json
import os
import re
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.federation import CONCURRENCY, PROBE, Size
from tests.e2e.stack import Stack, eventually

PASSWORD = "for the benchmark alone"


class Product:
    def __init__(self, name: str, stack: Stack) -> None:
        self.name, self.stack = name, stack
        stack.settings |= {"KQ_RELEASE_CONCURRENCY": CONCURRENCY, "KQ_LEASE_SECONDS": 10}
        set_password = (
            f"from queues.services import accounts; accounts.set_password('tests', {PASSWORD!r}, admin=True)"
        )
        stack.command("shell", "-c", set_password)
        stack.start("gate")
        stack.start("web")

    def set_capacity(self, size: Size, cpus: int) -> None:
        """Of every queue, in one edit. Each has a priority of its own, so that the order is plain."""
        queues = [
            {"name": name, "priority": size.queues - index, "capacity": {"cpu": cpus}, "namespaces": [name]}
            for index, name in enumerate(size.namespaces())
        ]
        path = self.stack.folder / "queues.json"
        path.write_text(json.dumps({"queues": [*queues, {"name": PROBE, "namespaces": [PROBE]}]}))
        self.stack.command("apply", str(path))

    def wait_until_written(self, pending: int) -> None:
        """Until the database shows this many waiting for room, and the worker has gone quiet."""

        began = datetime.now(UTC)

        def written() -> bool:
            time.sleep(0.5)
            federation = self.stack.api.get("federation/")
            stuck = sum(federation["counts"].get(reason, 0) for reason in ("QueueFull", "NeverFits"))
            # A worker that has just started still shows the last one's figures.
            fresh = federation["synced_at"] and datetime.fromisoformat(federation["synced_at"]) > began
            return bool(fresh and federation["pending"] == stuck == pending)

        eventually(written, 300)
        eventually(lambda: self.busy_share(1) < 0.1, 300)

    def busy_share(self, seconds: float) -> float:
        """Of one core, used by the worker and the children that it has waited for."""

        def used() -> float:
            fields = self._proc("stat").rpartition(")")[2].split()
            return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

        before = used()
        time.sleep(seconds)
        return (used() - before) / seconds

    def mebibytes(self, measure: str = "VmRSS") -> float:
        return int(re.findall(rf"{measure}:\s*(\d+)", self._proc("status"))[0]) / 1024

    def _proc(self, name: str) -> str:
        return Path(f"/proc/{self.stack.processes['worker'].pid}/{name}").read_text()
