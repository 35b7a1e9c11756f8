"""A real Prometheus on loopback. It scrapes nothing, so queries must make their own numbers."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import urllib3

from queues.core.errors import UserError
from queues.sandbox import programs
from queues.sandbox.child import Child

PATIENCE = 60


@contextmanager
def running(folder: Path) -> Iterator[str]:
    """Run Prometheus in `folder`, and yield its URL once it answers queries."""
    program = programs.obtain("prometheus") / "prometheus"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "prometheus.yml").write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    child = Child(program, [f"--web.listen-address={address}"], folder)
    try:
        _wait(child, f"http://{address}")
        yield f"http://{address}"
    finally:
        child.stop()


def _wait(child: Child, url: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        child.check()
        with suppress(urllib3.exceptions.HTTPError):
            if urllib3.request("GET", f"{url}/-/ready", retries=False, timeout=2).status == 200:
                return
        time.sleep(0.1)
    raise UserError(f"The sandbox's Prometheus was not ready after {PATIENCE} seconds.")
