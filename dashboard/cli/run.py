"""Runs web, gate, worker or beat. `serve` starts all four; Compose and Helm run one in each container."""

import logging.config
import os
import re
import socket
import ssl
import sys
import threading
import time
from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path

from dashboard import logs
from dashboard.cli import health, options, supervisor
from queues import certificates, config
from queues.core.errors import UserError

CELERY_THREADS = 4
WEB_THREADS = 8
RENEWAL_CHECK = 24 * 3600


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("process", choices=["web", "gate", "worker", "beat"])
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument(
        "--port",
        type=options.port,
        help=f"default: {options.WEB_PORT} for web, {options.GATE_PORT} for gate; "
        "worker and beat serve /healthz if given one",
    )
    parser.add_argument(
        "extra", nargs="*", metavar="-- ARGUMENT", help="passed on to gunicorn (web) or Celery (worker, beat)"
    )
    options.add_kubeconfig(parser)


def run(arguments: Namespace) -> None:
    os.environ["KUBECONFIG"] = arguments.kubeconfig
    logging.config.dictConfig(logs.configuration())
    logging.captureWarnings(True)
    supervisor.end_with_supervisor()
    {"web": _web, "gate": _gate, "worker": _worker, "beat": _beat}[arguments.process](arguments)


def require_free(host: str, port: int, flag: str = "--port") -> None:
    try:
        family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        socket.create_server((host, port), family=family).close()
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise UserError(f"Cannot listen on {host} port {port}: {cause}. See --host and {flag}.") from error


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def gate_certificate(settings: config.Config) -> tuple[Path, Path]:
    if settings.gate_cert is None:
        own = certificates.ensure_gate(settings.data_dir, _gate_hosts())
        return own, own
    cert, key = settings.gate_cert, settings.gate_key or settings.gate_cert
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key)
    except OSError as error:
        raise UserError(
            f"KQ_GATE_CERT and KQ_GATE_KEY: cannot use {cert} with {key}: {error.strerror}."
        ) from error
    return cert, key


def _gate_hosts() -> tuple[str, ...]:
    """Names for the gate's certificate. `install` adds its own only if it shares the gate's data folder."""
    hosts = config.Environment().words("KQ_GATE_HOSTS")
    for host in hosts:
        if not re.fullmatch(r"[-.a-zA-Z0-9]{1,253}|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*", host):
            raise UserError(
                f"KQ_GATE_HOSTS has {host!r}; expected names or addresses, with no scheme or port."
            )
    return hosts


def _web(arguments: Namespace) -> None:
    from gunicorn.app.wsgiapp import run as gunicorn

    # Load the settings here, so that a bad one gives one line and not gunicorn's traceback.
    import_module("dashboard.wsgi")
    port = arguments.port or options.WEB_PORT
    require_free(arguments.host, port)
    # gunicorn's event loop has no use for its --threads, so that sets the application's.
    own = ArgumentParser(prog="karmada-queues run web --", add_help=False, allow_abbrev=False)
    own.add_argument("--threads", type=int, default=WEB_THREADS)
    given, extra = own.parse_known_args(arguments.extra)
    if given.threads < 1:
        raise UserError(f"--threads is {given.threads}; expected 1 or more.")
    sys.argv = [
        "gunicorn",
        f"--bind={authority(arguments.host, port)}",
        "--logger-class=dashboard.cli.gunicorn_log.Shared",
        "--worker-class=asgi",
        "--no-control-socket",
        "--log-level=warning",
        "--graceful-timeout=3",
        *extra,
        f"dashboard.asgi:create({given.threads})",
    ]
    gunicorn()


def _gate(arguments: Namespace) -> None:
    from queues.gate import server

    if arguments.extra:
        raise UserError(f"The gate takes no further arguments, but was given {' '.join(arguments.extra)}.")
    settings, port = config.load(), arguments.port or options.GATE_PORT
    cert, key = gate_certificate(settings)
    if settings.gate_cert is None:
        threading.Thread(target=_keep_renewed, args=(settings.data_dir,), daemon=True).start()
    require_free(arguments.host, port)
    server.serve(arguments.host, port, cert, key)


def _keep_renewed(folder: Path) -> None:
    while True:
        time.sleep(RENEWAL_CHECK)
        certificates.ensure_gate(folder)


def _worker(arguments: Namespace) -> None:
    with options.karmada(arguments):
        alone = ("--without-gossip", "--without-mingle", "--without-heartbeat")
        _report_health(arguments, health.worker)
        # Celery prints its shutdown notice without the logger, which would put a non-JSON line in JSON logs.
        vars(import_module("celery.apps.worker"))["safe_say"] = lambda *_, **__: None
        _celery("worker", "--pool=threads", f"--concurrency={CELERY_THREADS}", *alone, *arguments.extra)


def _beat(arguments: Namespace) -> None:
    _report_health(arguments, health.beat())
    # The in-memory scheduler is enough: any run of a periodic task may safely be missed.
    _celery("beat", "--scheduler=celery.beat:Scheduler", *arguments.extra)


def _report_health(arguments: Namespace, check: health.Check) -> None:
    if arguments.port:
        require_free(arguments.host, arguments.port)
        health.serve(arguments.host, arguments.port, check)


def _celery(*words: str) -> None:
    from celery.signals import setup_logging

    # Connecting any receiver to this signal stops Celery from replacing our log format with its own.
    setup_logging.connect(lambda **_: None, weak=False)
    # Django's checks import every page, which would delay a new worker in taking the lease.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    import_module("dashboard.celery").app.start(["--quiet", *words])
