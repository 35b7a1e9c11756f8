from datetime import timedelta

from cryptography import x509
from cryptography.x509.verification import PolicyBuilder, Store

from queues import certificates


def verify(folder, host):
    store = Store(x509.load_pem_x509_certificates(certificates.ca_bundle(folder)))
    leaf = x509.load_pem_x509_certificate(certificates.gate_file(folder).read_bytes())
    PolicyBuilder().store(store).build_server_verifier(x509.DNSName(host)).verify(leaf, [])
    return leaf


def test_a_new_host_is_added_and_the_old_ones_are_kept(tmp_path):
    certificates.ensure_gate(tmp_path, ["old.example"])
    certificates.ensure_gate(tmp_path, ["new.example"])

    assert verify(tmp_path, "old.example") == verify(tmp_path, "new.example")
    assert certificates.gate_file(tmp_path).stat().st_mode & 0o077 == 0


def test_a_certificate_is_renewed_only_when_it_is_due_and_by_the_same_ca(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(certificates, "GATE_LIFE", timedelta(days=30))
        certificates.ensure_gate(tmp_path, ["gate.example"])
    short, ca = verify(tmp_path, "gate.example"), certificates.ca_bundle(tmp_path)

    certificates.ensure_gate(tmp_path)
    renewed = verify(tmp_path, "gate.example")
    certificates.ensure_gate(tmp_path)

    assert renewed.not_valid_after_utc - short.not_valid_after_utc > timedelta(days=300)
    assert (verify(tmp_path, "gate.example"), certificates.ca_bundle(tmp_path)) == (renewed, ca)
