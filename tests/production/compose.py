"""docker-compose.yml's services as local processes, each with its own command, environment and folder."""

import json
import subprocess
import sys

from queues.sandbox.controlplane import free_port
from tests.cluster import ROOT
from tests.e2e.stack import COMMAND, clean_environment, eventually
from tests.production.support import tool

REQUIRED = {
    "POSTGRES_PASSWORD": "p" * 32,
    "KQ_SECRET_KEY": "k" * 32,
    "KQ_GATE_CA_SEED": "s" * 32,
    "KQ_GATE_HOSTS": "gate.example",
    "KARMADA_KUBECONFIG": "/etc/karmada.kubeconfig",
}


def configuration(variables, **options):
    words = ("--env-file=/dev/null", f"--file={ROOT / 'docker-compose.yml'}", "config", "--format=json")
    return tool("docker-compose", "docker-compose", *words, **options, **variables)


class Compose:
    """Only what a container would give is replaced: host names, ports and mounted paths."""

    def __init__(self, folder, kubeconfig, postgres, valkey):
        self.folder, self.processes, self.ports = folder, {}, {}
        self._services = json.loads(configuration(REQUIRED).stdout)["services"]
        postgres.create("queues")
        self._local = {
            "postgres:5432": f"127.0.0.1:{postgres.port}",
            "valkey:6379": f"127.0.0.1:{valkey.port}",
            "/run/secrets/kubeconfig": str(kubeconfig),
            "0.0.0.0": "127.0.0.1",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            process.communicate()

    def start(self, name):
        """A name such as "worker 2" starts a replica."""
        self.ports[name] = free_port()
        command, environment = self._service(name)
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                [*COMMAND, *command],
                env=environment | {"KQ_SUPERVISED": "1"},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )

    def run(self, name, *words):
        command, environment = self._service(name)
        done = subprocess.run(
            [*COMMAND, *(words or command)], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def is_healthy(self, name):
        _, _, *words = self._services[name.split()[0]]["healthcheck"]["test"]
        return (
            subprocess.run(
                [sys.executable, *(self._here(name, word) for word in words)], capture_output=True
            ).returncode
            == 0
        )

    def wait_for(self, name):
        eventually(lambda: self.is_healthy(name))

    def _service(self, name):
        service = self._services[name.split()[0]]
        environment = {key: self._here(name, value) for key, value in service["environment"].items()}
        return [self._here(name, word) for word in service["command"]], clean_environment(
            **environment, KQ_LOG_FORMAT="json"
        )

    def _here(self, name, text):
        if text == "/tmp/data":
            return str(self.folder / name)
        for word in self._services[name.split()[0]]["command"]:
            if word.startswith("--port="):
                text = text.replace(word.removeprefix("--port="), str(self.ports[name]))
        for there, here in self._local.items():
            text = text.replace(there, here)
        return text
