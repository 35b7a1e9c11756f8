import os
import socket
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from dashboard.cli import options
from dashboard.cli.django import migrated
from dashboard.cli.run import authority, gate_certificate, require_free
from dashboard.cli.supervisor import Child, Supervisor
from queues import config
from queues.core.errors import UserError

START_SECONDS = 60
EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument(
        "--port",
        type=options.port,
        default=options.WEB_PORT,
        help="for the pages and the API (default: %(default)s)",
    )
    parser.add_argument(
        "--gate-port",
        type=options.port,
        default=options.GATE_PORT,
        help="for the gate (default: %(default)s)",
    )
    options.add_kubeconfig(parser)


def run(arguments: Namespace) -> None:
    with options.karmada(arguments):
        os.environ["KUBECONFIG"] = arguments.kubeconfig
    host = EVERY_ADDRESS.get(arguments.host, arguments.host)
    with serving(arguments.host, arguments.port, arguments.gate_port) as supervisor:
        print(f"Pages and API: http://{authority(host, arguments.port)}/")
        if config.load().observe_only:
            print("Observing only: nothing is written to Karmada.", flush=True)
        else:
            print(f"Gate: https://{authority(host, arguments.gate_port)}", flush=True)
        supervisor.watch()


@contextmanager
def serving(host: str, port: int, gate_port: int) -> Iterator[Supervisor]:
    """Migrate, start the four processes, and wait until the two servers listen."""
    if port == gate_port:
        raise UserError(f"--port and --gate-port are both {port}; they must differ.")
    require_free(host, port)
    require_free(host, gate_port, "--gate-port")
    with migrated(if_missing="create"):
        gate_certificate(config.load())
    environment = {**os.environ, "KQ_ALLOWED_HOSTS": _allowed_hosts(host)}
    with Supervisor() as supervisor:
        for name, words in (
            ("gate", [f"--host={host}", f"--port={gate_port}"]),
            ("worker", []),
            ("web", [f"--host={host}", f"--port={port}"]),
            ("beat", []),
        ):
            supervisor.children.append(Child(name, words, environment))
        for each in (gate_port, port):
            _wait_for(supervisor, EVERY_ADDRESS.get(host, host), each)
        yield supervisor


def _allowed_hosts(host: str) -> str:
    given = config.Environment().words("KQ_ALLOWED_HOSTS")
    # On 0.0.0.0 with no KQ_ALLOWED_HOSTS we cannot know this machine's names, so any is accepted.
    own = "*" if host in EVERY_ADDRESS and not given else f"[{host}]" if ":" in host else host
    return ",".join((*given, own, "localhost", "127.0.0.1", "[::1]"))


def _wait_for(supervisor: Supervisor, host: str, port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not supervisor.stopping.wait(0.05):
        try:
            socket.create_connection((host, port), timeout=1).close()
        except OSError as error:
            dead = [child.name for child in supervisor.children if child.process.poll() is not None]
            if dead or time.monotonic() > deadline:
                raise UserError(f"The {dead[0] if dead else 'server'} did not start; see above.") from error
        else:
            return
    raise KeyboardInterrupt
