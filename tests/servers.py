"""A real PostgreSQL and a real Valkey, from conda-forge.

`python -m tests.servers COMMAND...` runs a command with TEST_DATABASE_URL naming a new PostgreSQL.
"""

import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import psycopg
import redis

from queues.sandbox import programs
from queues.sandbox.controlplane import free_port
from tests.e2e.stack import PATIENCE


class Server:
    """Listens on loopback, logs in `folder`, and keeps its port and its data from `stop` to `start`."""

    stop_signal = signal.SIGKILL

    def __init__(self, folder):
        self.folder, self.port = Path(folder), free_port()
        self.log = self.folder / f"{type(self).__name__.lower()}.log"
        self._process = None
        self._cleanup = ExitStack()

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._cleanup:
            self._prepare()
            self._cleanup.callback(self.stop)
            self.start()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def start(self):
        if self._process:
            return
        with self.log.open("ab") as log:
            self._process = self._launch(stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        deadline = time.monotonic() + PATIENCE
        while not self._answers():
            assert self._process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)

    def stop(self):
        """As a crash would, with no goodbye to clients."""
        if self._process:
            self._process.send_signal(self.stop_signal)
            self._process.wait()
            self._process = None


class Postgres(Server):
    stop_signal = signal.SIGQUIT

    @property
    def url(self):
        return self.url_of("postgres")

    def url_of(self, name):
        return f"postgresql://queues@127.0.0.1:{self.port}/{name}"

    def create(self, name):
        """An empty database, in place of any of that name. Returns its URL."""
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f'DROP DATABASE IF EXISTS "{name}" WITH (FORCE)')
            connection.execute(f'CREATE DATABASE "{name}"')
        return self.url_of(name)

    def _prepare(self):
        self._data = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="karmada-queues-pg-"))
        self._options, cache = {"cwd": self._data, "env": {}}, {}
        if os.getuid() == 0:
            # PostgreSQL does not run as root, and another user cannot read root's home or pytest's folders.
            nobody = pwd.getpwnam("nobody")
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            shutil.chown(self._data, nobody.pw_uid, nobody.pw_gid)
            cache = {"XDG_CACHE_HOME": "/var/cache"}
        with mock.patch.dict(os.environ, cache):
            self._bin = programs.obtain("postgresql")
        flags = ["--username=queues", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        subprocess.run(
            [self._bin / "initdb", *flags, self._data], check=True, stdout=subprocess.DEVNULL, **self._options
        )

    def _launch(self, **streams):
        flags = ["-D", self._data, "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return subprocess.Popen([self._bin / "postgres", *flags], **streams, **self._options)

    def _answers(self):
        try:
            psycopg.connect(self.url, connect_timeout=2).close()
        except psycopg.OperationalError:
            return False
        return True


class Valkey(Server):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def _prepare(self):
        self._bin = programs.obtain("valkey-server")

    def _launch(self, **streams):
        flags = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        return subprocess.Popen([self._bin / "valkey-server", *flags], cwd=self.folder, **streams)

    def _answers(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as logs, Postgres(logs) as postgres:
        sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "TEST_DATABASE_URL": postgres.url}))
