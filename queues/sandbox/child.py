"""A server process that does not outlive us."""

import subprocess
from pathlib import Path

from queues.core.errors import UserError


class Child:
    """Runs in `folder`, and logs there. It has its own session, so Ctrl-C reaches only the parent."""

    def __init__(self, program: Path, flags: list[str], folder: Path) -> None:
        self._name = program.name
        self._log = folder / f"{program.name}.log"
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [program, *flags],
                cwd=folder,
                # etcd reads ETCD_* variables, and the API server would send webhook calls to HTTPS_PROXY.
                env={},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        # The pipe closes however we die. Linux's parent-death signal would not do: it follows the
        # starting thread, not the process.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", f"read line; kill -9 {self._process.pid}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def check(self) -> None:
        if self._process.poll() is not None:
            last = self._log.read_text(errors="replace").strip().rpartition("\n")[2][:300]
            raise UserError(f"The sandbox's {self._name} stopped: {last} (see {self._log})")

    def stop(self) -> None:
        """Kill it: asked politely, an API server waits a minute for its watches."""
        # The guard goes before the server is reaped, so it can never signal a reused pid.
        self._process.kill()
        self._guard.kill()
        self._guard.communicate()
        self._process.wait()
