import os
import subprocess
import sys
import time

import pytest
import urllib3

from queues.core.errors import UserError
from queues.karmada import paths
from queues.karmada.client import ApiError, Client
from queues.sandbox import controlplane, crds, manifests, members
from queues.sandbox.controlplane import ControlPlane
from queues.sandbox.standin import StandIn
from tests.cluster import RestartablePlane
from tests.sandbox.support import MEMBER, Space, placed, until


def processes():
    """The parent of every live process, by pid."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat=,comm="], text=True)
    rows = [line.split(None, 3) for line in listing.splitlines()]
    return {int(pid): int(parent) for pid, parent, state, name in rows if state[0] != "Z" and name != "ps"}


def children(pid):
    return {child for child, parent in processes().items() if parent == pid}


@pytest.mark.server
def test_an_outage_loses_nothing_and_stopping_leaves_no_process(tmp_path):
    before = children(os.getpid())
    with RestartablePlane(tmp_path, crds=False) as plane:
        assert plane.client.find(paths.BINDINGS) is None
        crds.install_karmada(plane.client)
        members.join(plane.client, "member1", allocatable=MEMBER)
        space = Space(plane.client, "tenant")
        with StandIn(plane.client):
            plane.stop_apiserver()
            with pytest.raises(ApiError, match="cannot reach"):
                plane.client.get(paths.NAMESPACES)
            plane.start_apiserver()
            space.create(manifests.deployment("web", 2, None))
            assert placed(space.running("web-deployment")) == {"member1": 2}
        assert children(os.getpid()) - before
    assert not children(os.getpid()) - before


def test_a_server_dies_with_a_parent_that_is_killed(tmp_path):
    script = (
        "import pathlib, sys; from queues.sandbox.child import Child;"
        "child = Child(pathlib.Path('/bin/sleep'), ['60'], pathlib.Path(sys.argv[1]));"
        "print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        started = children(parent.pid)
        assert started
        assert all(os.getsid(pid) == pid for pid in started)
        parent.kill()
    until(lambda: not started & processes().keys())


@pytest.mark.server
def test_a_server_that_cannot_start_is_one_line_and_leaves_no_process(tmp_path, monkeypatch):
    monkeypatch.setattr(controlplane, "APISERVER_FLAGS", ["--no-such-flag"])
    before = children(os.getpid())
    with pytest.raises(UserError, match=r"kube-apiserver stopped: .*no-such-flag.*kube-apiserver\.log"):
        ControlPlane(tmp_path).start()
    assert not children(os.getpid()) - before


def test_credentials_and_etcd_are_private(plane):
    assert plane.kubeconfig.stat().st_mode & 0o777 == 0o600
    assert plane.folder.stat().st_mode & 0o777 == 0o700
    assert len([each for each in plane.folder.iterdir() if each.is_socket()]) == 2


def test_a_service_account_is_known_but_has_no_rights(plane, client):
    accounts = paths.collection("v1", "serviceaccounts", "default")
    client.create(accounts, {"metadata": {"name": "reader"}})
    token = client.create(f"{accounts}/reader/token", {"spec": {}})["status"]["token"]
    with pytest.raises(ApiError, match=r"system:serviceaccount:default:reader.*403"):
        Client(plane.kubeconfig_for_token(token, "reader")).get(paths.BINDINGS)


def test_a_new_kind_can_be_created_and_scaled_at_once(client):
    for _ in range(2):
        crds.install(client, group="example.com", version="v1", kind="Pool", plural="pools", scale=True)
    pools = paths.collection("example.com/v1", "pools", "default")
    pool = {
        "apiVersion": "example.com/v1",
        "kind": "Pool",
        "metadata": {"name": "a"},
        "spec": {"replicas": 3},
    }
    started = time.monotonic()
    client.create(pools, pool)
    assert time.monotonic() - started < 2, "the server stalled as it does for a young CRD"
    assert client.get(f"{pools}/a/scale")["spec"] == {"replicas": 3}


def test_bindings_print_as_a_useful_table(plane, new_space):
    space = new_space()
    queue = {"annotations": {"karmada-queues/queue": "q1"}}
    space.hand_made("web", metadata=queue, replicas=4, suspension={"scheduling": True})
    headers = {
        "Authorization": f"Bearer {plane.token}",
        "Accept": "application/json;as=Table;g=meta.k8s.io;v=v1",
    }
    with urllib3.PoolManager(ca_certs=plane.ca_file, headers=headers) as pool:
        table = pool.request("GET", plane.url + paths.bindings(space.name)).json()
    row = dict(
        zip((each["name"] for each in table["columnDefinitions"]), table["rows"][0]["cells"], strict=True)
    )
    assert (row["Replicas"], row["Suspended"], row["Queue"]) == (4, True, "q1")
