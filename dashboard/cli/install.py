import sys
from argparse import ArgumentParser, Namespace
from urllib.parse import urlsplit

from dashboard.cli import options
from queues import certificates, config
from queues.core.errors import UserError
from queues.core.names import CLUSTER_SCOPE
from queues.karmada import installation, job_readiness, registration
from queues.karmada.client import ApiError, Client
from queues.karmada.registration import Address


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--gate-url",
        metavar="URL",
        required=True,
        help="where Karmada's API server reaches the gate, such as https://queues.example:8443",
    )
    parser.add_argument(
        "--job-readiness",
        action="store_true",
        help="make Karmada report the ready and terminating pods of every Job, in all namespaces",
    )
    options.add_kubeconfig(parser)


def run(arguments: Namespace) -> None:
    settings = config.load()
    if settings.observe_only:
        raise UserError(
            "KQ_OBSERVE_ONLY is on, so nothing would release what the gate holds. Turn it off first."
        )
    url = arguments.gate_url.strip().rstrip("/")
    host = _host_of(url)
    with options.karmada(arguments) as client:
        address = Address(url, _ca_bundle(settings, host))
        before = installation.registered(client)
        managed = installation.install(client, settings.gate, address)
        count = len(set(managed) - {CLUSTER_SCOPE})
        print(f"The gate is registered at {url}. Managed namespaces: {count}.")
        if before:
            print(*registration.changes(before, settings.gate) or ["It holds the same as before."], sep="\n")
        # In namespaces that were already managed, a suspended binding is one of ours and needs no warning.
        if before is None or before.scope != settings.gate.scope:
            _warn_of_suspended(client, settings)
        if arguments.job_readiness:
            print(_add_job_readiness(client))


def _add_job_readiness(client: Client) -> str:
    try:
        theirs = job_readiness.add(client)
    except ApiError as error:
        remedy = " Apply deploy/karmada/rbac.yaml again." if error.status == 403 else ""
        raise UserError(f"The gate is registered, but --job-readiness failed: {error}.{remedy}") from error
    if theirs:
        return f"A Job's status is already reflected by {theirs}, which is left as it is. `doctor` checks it."
    return "Karmada now reports the ready and terminating pods of Jobs."


def _host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        plain = url.isascii() and parts.port != 0 and not (parts.query or parts.fragment or parts.username)
        if parts.scheme == "https" and parts.hostname and plain:
            return parts.hostname
    except ValueError:
        pass
    raise UserError(f"--gate-url is {url!r}; expected https://HOST:PORT.")


def _ca_bundle(settings: config.Config, host: str) -> bytes:
    if not (settings.gate_cert or settings.gate_ca):
        if not certificates.has_authority(settings.data_dir):
            raise UserError(
                f"There is no CA in {settings.data_dir}. Start the gate first, and run install with its "
                "KQ_DATA_DIR or KQ_GATE_CA_SEED."
            )
        certificates.ensure_gate(settings.data_dir, [host])
        return certificates.ca_bundle(settings.data_dir)
    try:
        # With an empty bundle, the API server uses its system's trusted CAs.
        return settings.gate_ca.read_bytes() if settings.gate_ca else b""
    except OSError as error:
        raise UserError(f"KQ_GATE_CA: cannot read {settings.gate_ca}: {error.strerror}.") from error


def _warn_of_suspended(client: Client, settings: config.Config) -> None:
    if found := installation.suspended(client, [settings.gate.scope]):
        sample = ", ".join(binding.key for binding in found[:5]) + (", ..." if len(found) > 5 else "")
        print(
            f"Warning: bindings already suspended in managed namespaces: {len(found)} ({sample}). "
            "They now wait in their queues, and will be released whoever suspended them.",
            file=sys.stderr,
        )
