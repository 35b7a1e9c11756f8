"""The gate: its registration, its certificate, and whether the API server gets through to it."""

import socket
import ssl
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from cryptography import x509

from dashboard.doctor.finding import Finding, failed, ok, unchecked, warning
from queues.config import SHIPPED_GATE_KINDS, Config
from queues.core.admission.context import GateSetup
from queues.karmada import installation, probe, registration
from queues.karmada.client import Client
from queues.karmada.registration import Address

EXPIRY_WARNING = timedelta(days=14)
PATIENCE = 1.0


def findings(client: Client, config: Config) -> Iterator[Finding]:
    raw = client.find(registration.PATH)
    registered = registration.read(raw) if raw else None
    if config.observe_only:
        yield _observing(registered)
    elif raw and registered:
        address = registration.read_address(raw)
        yield _registration(registered, config.gate, address)
        yield certificate(address)
        yield _dry_run(client, registered, address)
    else:
        remedy = "Start the gate, then run `karmada-queues install --gate-url URL`."
        yield failed("registration", "the gate is not registered, so nothing is held", remedy)
        yield from unchecked("the registration", "certificate", "gate")


def _observing(registered: GateSetup | None) -> Finding:
    if registered:
        text = "the gate holds new work, but with KQ_OBSERVE_ONLY nothing releases it"
        return failed("registration", text, "Turn KQ_OBSERVE_ONLY off, or run `karmada-queues uninstall`.")
    return ok("registration", "none, as KQ_OBSERVE_ONLY is on")


def _registration(registered: GateSetup, wanted: GateSetup, address: Address) -> Finding:
    theirs, ours = _settings(registered), _settings(wanted)
    if differing := [name for name in ours if ours[name] != theirs[name]]:
        remedy = f"Give every process the same settings, then run `karmada-queues install --gate-url {address.url}`."
        return failed("registration", f"it was made with another {' and '.join(differing)}", remedy)
    if changes := registration.changes(registered, wanted):
        remedy = (
            f"Once every gate and worker is upgraded, run `karmada-queues install --gate-url {address.url}`."
        )
        text = f"another release made it. After `install`: {' '.join(changes)}"
        return warning("registration", text, remedy)
    return ok("registration", f"{address.url}, with these settings")


def _settings(setup: GateSetup) -> dict[str, object]:
    return {
        "KQ_NAMESPACE_SELECTOR": setup.scope.selector.expressions(),
        "KQ_OWN_NAMESPACE": setup.scope.own_namespace,
        "KQ_GATE_SCALE_UPS": setup.scale_ups,
        "KQ_GATE_ALL_KINDS": setup.all_kinds,
        "KQ_GATE_KINDS": setup.kinds - SHIPPED_GATE_KINDS,
        "KQ_KEEP_EMPTY_WORKLOADS": setup.keep_empty,
    }


def certificate(address: Address) -> Finding:
    """Verify the gate's certificate as the API server would, with the registered host name and CA."""
    target = urlsplit(address.url)
    renew = f"Renew it or correct its names, then run `karmada-queues install --gate-url {address.url}`."
    try:
        context = ssl.create_default_context(cadata=address.ca_bundle.decode() or None)
        with (
            socket.create_connection((target.hostname, target.port or 443), timeout=5) as plain,
            context.wrap_socket(plain, server_hostname=target.hostname) as secured,
        ):
            served = x509.load_der_x509_certificate(secured.getpeercert(binary_form=True) or b"")
    except ssl.SSLCertVerificationError as error:
        return failed("certificate", f"the API server would refuse it: {error.verify_message}", renew)
    except OSError as error:
        remedy = "If the next check passes, run doctor from a machine that reaches the gate."
        return warning("certificate", f"cannot fetch it from here: {error}", remedy)
    until = served.not_valid_after_utc
    if until - datetime.now(UTC) < EXPIRY_WARNING:
        return warning("certificate", f"it expires on {until:%Y-%m-%d}", renew)
    return ok("certificate", f"trusted, and valid until {until:%Y-%m-%d}")


def _dry_run(client: Client, registered: GateSetup, address: Address) -> Finding:
    managed = installation.managed_namespaces(client, [registered.scope])
    if not managed:
        remedy = "Label a namespace so that KQ_NAMESPACE_SELECTOR matches it."
        return warning("gate", "no namespace is managed, so there is nowhere to try it", remedy)
    if problem := probe.why_ungated(client, managed[-1], PATIENCE):
        remedy = (
            f"Start the gate, and let Karmada's API server reach {address.url}. "
            "New work and scale-ups wait until then; `karmada-queues uninstall` lets them through."
        )
        return failed("gate", problem, remedy)
    return ok("gate", "a dry run of a new binding came back suspended")
