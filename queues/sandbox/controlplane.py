"""A real etcd and kube-apiserver on this machine."""

import base64
import secrets
import socket
import time
from pathlib import Path
from typing import Self

import urllib3
import yaml

from queues import certificates
from queues.core.errors import UserError
from queues.karmada import paths
from queues.karmada.client import Client
from queues.sandbox import programs
from queues.sandbox.child import Child
from queues.sandbox.crds import install_karmada

START_SECONDS = 120

# Sockets in the private folder keep other local users out of etcd. They are named relative to it because
# a socket's path has a short limit, and as host:port because etcd accepts no other form.
ETCD = "unix://etcd:0"
ETCD_PEER = "unix://etcd-peer:0"
ETCD_FLAGS = [
    "--data-dir=etcd-data",
    f"--listen-client-urls={ETCD}",
    f"--advertise-client-urls={ETCD}",
    f"--listen-peer-urls={ETCD_PEER}",
    f"--initial-advertise-peer-urls={ETCD_PEER}",
    f"--initial-cluster=default={ETCD_PEER}",
    "--heartbeat-interval=20",
    "--election-timeout=100",
    "--quota-backend-bytes=8000000000",
    "--unsafe-no-fsync",
]
APISERVER_FLAGS = [
    f"--etcd-servers={ETCD}",
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--service-cluster-ip-range=10.96.0.0/16",
    "--tls-cert-file=server.crt",
    "--tls-private-key-file=server.key",
    "--token-auth-file=tokens.csv",
    "--authorization-mode=RBAC",
    "--service-account-issuer=karmada-queues-sandbox",
    "--service-account-key-file=server.key",
    "--service-account-signing-key-file=server.key",
    # No controller manager runs, so nothing would clear the finalizers or make the accounts that these need.
    "--enable-garbage-collector=false",
    "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
    "--enable-priority-and-fairness=false",
    "--profiling=false",
]


class ControlPlane:
    """Keeps its state, credentials and logs in `folder`. A folder used before keeps its objects."""

    url: str
    client: Client

    def __init__(self, folder: Path, crds: bool = True) -> None:
        self.folder = folder.absolute()
        self.kubeconfig = self.folder / "admin.kubeconfig"
        self.ca_file = self.folder / "ca.crt"
        self.token = secrets.token_urlsafe(32)
        self._wants_crds = crds
        self._children: dict[str, Child] = {}

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self._bin = programs.obtain("etcd", "kubernetes-server")
        self._port = free_port()
        self.url = f"https://127.0.0.1:{self._port}"
        self._write_credentials()
        self.client = Client(self.kubeconfig)
        try:
            self._run("etcd", ETCD_FLAGS)
            self.start_apiserver()
            if self._wants_crds:
                install_karmada(self.client)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        while self._children:
            self._children.popitem()[1].stop()

    def start_apiserver(self) -> None:
        """Start the API server, and wait until it is ready."""
        self._run("kube-apiserver", [*APISERVER_FLAGS, f"--secure-port={self._port}"])
        deadline = time.monotonic() + START_SECONDS
        while not self._ready():
            for child in self._children.values():
                child.check()
            if time.monotonic() > deadline:
                raise UserError(
                    f"The sandbox was not ready in {START_SECONDS} s; see the logs in {self.folder}."
                )
            time.sleep(0.05)

    def kubeconfig_for_token(self, token: str, name: str) -> Path:
        authority = base64.b64encode(self.ca_file.read_bytes()).decode()
        cluster = {"server": self.url, "certificate-authority-data": authority}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": name}}],
            "current-context": "sandbox",
        }
        return self._write(f"{name}.kubeconfig", yaml.safe_dump(config).encode())

    def _run(self, program: str, flags: list[str]) -> None:
        self._children[program] = Child(self._bin / program, flags, self.folder)

    def _ready(self) -> bool:
        # /readyz answers in plain text, which `Client` does not read.
        headers = {"Authorization": f"Bearer {self.token}"}
        with urllib3.PoolManager(
            headers=headers, ca_certs=str(self.ca_file), retries=False, timeout=5
        ) as pool:
            try:
                # A controller makes the default namespace, and readiness does not wait for it.
                return all(
                    pool.request("GET", self.url + path).status == 200
                    for path in ("/readyz", f"{paths.NAMESPACES}/default")
                )
            except urllib3.exceptions.HTTPError:
                return False

    def _write_credentials(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        for name, pem in zip(
            ("ca.crt", "server.crt", "server.key"), certificates.for_loopback(), strict=True
        ):
            self._write(name, pem)
        self._write("tokens.csv", f"{self.token},admin,admin,system:masters\n".encode())
        self.kubeconfig_for_token(self.token, "admin")

    def _write(self, name: str, content: bytes) -> Path:
        path = self.folder / name
        path.touch(mode=0o600)
        path.write_bytes(content)
        return path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
