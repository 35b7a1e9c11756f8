"""The product's real processes, started by its own command line."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import urllib3

from queues.sandbox.controlplane import free_port

COMMAND = [sys.executable, "-m", "dashboard"]
PATIENCE = int(os.environ.get("TEST_PATIENCE", "60"))


class Program(NamedTuple):
    """A version of the product: the words that start it, and its working directory."""

    words: list
    folder: Path | None = None


CHECKOUT = Program(COMMAND)


def eventually(check, seconds=PATIENCE):
    """Poll until `check` gives something true, or stops failing its assertions."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            assert result or result is None, f"still {result!r}"
        except (AssertionError, KeyError, urllib3.exceptions.HTTPError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
        else:
            return result


def clean_environment(**settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("KQ_", "DJANGO_", "KUBECONFIG"))}
    return inherited | {name: str(value) for name, value in settings.items()}


class Api:
    def __init__(self, url, token):
        self.url, self.token = url, token
        self._pool = urllib3.PoolManager(
            headers={"Authorization": f"Bearer {token}"}, retries=False, timeout=30
        )

    def request(self, method, path, body=None):
        return self._pool.request(method, f"{self.url}/api/v1/{path}", json=body)

    def __call__(self, method, path, body=None):
        reply = self.request(method, path, body)
        assert reply.status < 300, f"{method} {path}: {reply.status} {reply.data[:500]}"
        return reply.json() if reply.data else None

    def get(self, path):
        return self("GET", path)


class Stack:
    """`settings` are the environment of every process. A name such as "worker 2" starts a second worker."""

    def __init__(self, folder, kubeconfig, *, program=CHECKOUT, **settings):
        self.folder, self.program = folder, program
        self.ports = {"web": free_port(), "gate": free_port()}
        self.url = f"http://127.0.0.1:{self.ports['web']}"
        self.gate_url = f"https://127.0.0.1:{self.ports['gate']}"
        self.settings = {
            "KQ_DATA_DIR": folder / "data",
            "KUBECONFIG": kubeconfig,
            "KQ_LEASE_SECONDS": 4,
            # So that the order in which the API server sees releases is the order of the plan.
            "KQ_RELEASE_CONCURRENCY": 1,
            **settings,
        }
        self.processes = {}
        # The settings that each process, and the gate's registration, were given beyond the usual ones.
        self.extras = {}
        folder.mkdir(parents=True, exist_ok=True)
        self.api = Api(self.url, self.command("token", "tests", "--admin").stdout.strip())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.kill(name)

    def command(self, *words, check=True, stdin=None, timeout=120, **settings):
        environment = clean_environment(**self.settings | settings)
        done = subprocess.run(
            [*self.program.words, *words],
            cwd=self.program.folder,
            input=stdin,
            env=environment,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def install(self, **settings):
        self.extras["install"] = settings
        return self.command("install", "--gate-url", self.gate_url, **settings)

    def start(self, name, *, host="127.0.0.1", **settings):
        """Start a process, unless it is running with just these settings."""
        if name in self.processes and self.processes[name].poll() is None and self.extras[name] == settings:
            return
        self.stop(name)
        port = [f"--host={host}", f"--port={self.ports[name]}"] if name in self.ports else []
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                [*self.program.words, "run", name.split()[0], *port],
                cwd=self.program.folder,
                env=clean_environment(**self.settings | settings, KQ_SUPERVISED=1),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.extras[name] = settings
        if name in self.ports:
            eventually(lambda: self._listens(name, host))

    def stop(self, name):
        """As a supervisor would: ask, and wait."""
        if process := self.processes.get(name):
            process.send_signal(signal.SIGCONT)
            process.terminate()
            process.wait(timeout=30)
            self.kill(name)

    def kill(self, name):
        process = self.processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()

    def freeze(self, name):
        """Stop it dead, but not inside a write: SQLite has no way to take the lock from a frozen process."""
        with closing(sqlite3.connect(self.folder / "data" / "queues.sqlite3", timeout=30)) as database:
            database.execute("BEGIN IMMEDIATE")
            self.processes[name].send_signal(signal.SIGSTOP)
            os.waitpid(self.processes[name].pid, os.WUNTRACED)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def logs(self):
        return "\n".join(
            f"--- {path.name}\n{path.read_text()[-4000:]}" for path in sorted(self.folder.glob("*.log"))
        )

    def queue(self, name, **values):
        return self.api("POST", "queues/", {"name": name, **values})

    def workload(self, namespace, binding):
        return self.api.get(f"workloads/{namespace}/{binding}/")

    def shows(self, path, **expected):
        """Wait until the API's object at `path` has these values, and return it."""

        def check():
            found = self.api.get(path)
            assert {name: found[name] for name in expected} == expected
            return found

        return eventually(check)

    def _listens(self, name, host):
        assert self.processes[name].poll() is None, self.log(name)
        with socket.socket() as probe:
            return probe.connect_ex((host, self.ports[name])) == 0
