import os
import secrets
import signal
import tempfile
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from dashboard.cli import demo_destination, demo_zeros, options
from dashboard.cli.django import migrated
from dashboard.cli.run import require_free
from dashboard.cli.serve import serving
from queues import certificates, config
from queues.karmada import installation, job_readiness
from queues.karmada.registration import Address
from queues.sandbox import department, tenants
from queues.sandbox.controlplane import ControlPlane, free_port
from queues.sandbox.standin import StandIn

HOST = "127.0.0.1"
LOGIN = "admin"
BANNER = "Sandbox: the API server is real, but a stand-in plays Karmada's scheduler and members. No pod runs."
# The demo unsets these, so that the shell's settings cannot point it at a real database or federation.
ELSEWHERE = (
    "KQ_DATABASE_URL",
    "KQ_BROKER_URL",
    "KQ_PUBLIC_URL",
    "KQ_GATE_CERT",
    "KQ_GATE_KEY",
    "KQ_OBSERVE_ONLY",
    "KQ_PROMETHEUS_TOKEN_FILE",
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=options.port,
        default=options.WEB_PORT,
        help="for the pages and the API (default: %(default)s)",
    )


def run(arguments: Namespace) -> None:
    require_free(HOST, arguments.port)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="karmada-queues-demo-")))
        print("Starting the sandbox...", flush=True)
        plane = stack.enter_context(ControlPlane(folder / "sandbox"))
        tenants.populate(plane.client)
        job_readiness.add(plane.client)
        standin = stack.enter_context(StandIn(plane.client))
        for name in ELSEWHERE:
            os.environ.pop(name, None)
        os.environ.update(
            KQ_DATA_DIR=str(folder / "data"), KUBECONFIG=str(plane.kubeconfig), KQ_BANNER=BANNER
        )
        os.environ.setdefault("KQ_KEEP_EMPTY_WORKLOADS", "true")
        os.environ.setdefault("KQ_USAGE_LABELS", "project")
        print("Starting Karmada Queues...", flush=True)
        password, token = _set_up()
        gate_port = free_port()
        supervisor = stack.enter_context(serving(HOST, arguments.port, gate_port))
        # Stop the stand-in before the gate, or its last writes would fail at the webhook.
        stack.callback(standin.stop)
        settings = config.load()
        address = Address(f"https://{HOST}:{gate_port}", certificates.ca_bundle(settings.data_dir))
        demo_zeros.retire(plane.client)
        installation.install(plane.client, settings.gate, address)
        stack.enter_context(tenants.Tenants(plane.client))
        print(
            f"\n  URL:         http://{HOST}:{arguments.port}/"
            f"\n  Login:       {LOGIN}"
            f"\n  Password:    {password}"
            f"\n  API token:   {token}"
            f"\n  Kubeconfig:  {plane.kubeconfig}\n"
            f"\nWatch the queue ml: in {department.FIRST_CALL} s, speech takes back the GPUs that vision borrows."
            f"\nQueue a job of your own:"
            f"\n  kubectl --kubeconfig {plane.kubeconfig} -n research create job mine --image=busybox"
            f"\nCtrl-C stops everything and deletes the sandbox.",
            flush=True,
        )
        stack.enter_context(demo_destination.terminal())
        stack.enter_context(demo_zeros.sleepers(folder / "prometheus"))
        supervisor.watch()


def _set_up() -> tuple[str, str]:
    """Create the pools, the queues and an admin. Returns the admin's password and a token."""
    with migrated(if_missing="create"):
        from dashboard.cli import demo_usage
        from queues.services import accounts
        from queues.services.access import COMMAND_LINE
        from queues.services.queues import definitions, pools

        for pool in tenants.POOLS:
            pools.create(actor=COMMAND_LINE, values=pool)
        for values in (*tenants.QUEUES, *department.QUEUES):
            definitions.create(actor=COMMAND_LINE, values=values)
        definitions.update_federation(actor=COMMAND_LINE, values={"capacity": tenants.FEDERATION_CAPACITY})
        demo_usage.make_up()
        password = secrets.token_hex(8)
        user = accounts.set_password(LOGIN, password, admin=True)
        return password, accounts.create_token(user=user, name="demo")
