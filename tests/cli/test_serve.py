"""`serve` and `demo`, as a person at a terminal runs them."""

import os
import re
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from queues.karmada import paths
from queues.karmada.client import Client
from queues.sandbox import manifests
from queues.sandbox.controlplane import free_port
from tests.e2e.stack import COMMAND, Api, clean_environment, eventually


def run(folder, *words):
    environment = clean_environment(KQ_DATA_DIR=folder / "data")
    return subprocess.run(
        [*COMMAND, *map(str, words)], env=environment, capture_output=True, text=True, timeout=120
    )


@contextmanager
def started(folder, *words, until):
    """Yields the process and what it has printed. Each descendant works in the folder, or has it as MARK."""
    output, environment = (
        folder / "output",
        clean_environment(KQ_DATA_DIR=folder / "data", MARK=folder, TMPDIR=folder),
    )
    with output.open("w") as file:
        process = subprocess.Popen([*COMMAND, *map(str, words)], env=environment, stdout=file, stderr=file)
    try:
        eventually(lambda: until in output.read_text() or process.poll() is not None, 240)
        assert process.poll() is None, output.read_text()
        yield process, output.read_text()
    finally:
        process.kill()
        process.wait()
        print(output.read_text())


def descendants(folder):
    """Command lines by process id."""
    found = {}
    for proc in Path("/proc").glob("[0-9]*"):
        try:
            marked = f"MARK={folder}\0" in (proc / "environ").read_text(errors="replace")
            if marked or (proc / "cwd").readlink().is_relative_to(folder):
                found[int(proc.name)] = (proc / "cmdline").read_text().replace("\0", " ")
        except OSError:
            continue
    return found


def workers(folder):
    return {pid for pid, line in descendants(folder).items() if "run worker" in line}


needs_proc = pytest.mark.skipif(
    not Path("/proc/self/environ").exists(), reason="finds processes through /proc"
)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["serve"], "pass --kubeconfig, or set KUBECONFIG"),
        (["serve", "--kubeconfig", "absent"], "absent does not exist"),
        (["uninstall", "--kubeconfig", __file__], "cannot be used"),
        (["run", "gate", "--", "--threads=2"], "The gate takes no further arguments"),
        (["install", "--gate-url", "http://gate"], "expected https://HOST:PORT"),
    ],
)
def test_a_bad_argument_is_one_plain_line(tmp_path, words, message):
    done = run(tmp_path, *words)

    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert message in done.stderr


@pytest.mark.parametrize("flag", ["--port", "--gate-port"])
def test_a_port_in_use_is_one_plain_line(tmp_path, unreachable, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = {"--port": free_port(), "--gate-port": free_port(), flag: taken.getsockname()[1]}
        done = run(tmp_path, "serve", "--kubeconfig", unreachable, *(f"{k}={v}" for k, v in ports.items()))

    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert f"port {ports[flag]}: Address already in use" in done.stderr


def test_an_unreachable_karmada_is_one_plain_line(tmp_path, unreachable):
    done = run(tmp_path, "uninstall", "--kubeconfig", unreachable)

    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "cannot reach Karmada" in done.stderr


@needs_proc
def test_serve_runs_without_karmada_restarts_a_child_and_takes_them_all_when_killed(tmp_path, unreachable):
    port = free_port()
    flags = ("--kubeconfig", unreachable, "--port", port, "--gate-port", free_port())
    with started(tmp_path, "serve", *flags, until="Gate:") as (process, _):
        api = Api(f"http://127.0.0.1:{port}", run(tmp_path, "token", "operator").stdout.strip())
        eventually(lambda: "cannot reach Karmada" in api.get("federation/")["sync_error"])
        (first,) = workers(tmp_path)

        os.kill(first, signal.SIGKILL)
        eventually(lambda: bool(workers(tmp_path) - {first}))
        process.kill()

        eventually(lambda: descendants(tmp_path) == {})


@needs_proc
@pytest.mark.server
def test_the_demo_queues_a_visitors_own_job_and_leaves_nothing_behind(tmp_path):
    with started(tmp_path, "demo", "--port", free_port(), until="Ctrl-C") as (process, output):
        shown = dict(re.findall(r"^ +([A-Za-z ]+): +(\S+)$", output, re.MULTILINE))
        api = Api(shown["URL"].rstrip("/"), shown["API token"])
        priorities = {queue["name"].lower(): queue["priority"] for queue in api.get("queues/")["results"]}
        assert priorities.items() >= {"q1": 100, "q2": 80, "q3": 20, "default": 0}.items()

        # It fits a cluster, but not its queue.
        mine = manifests.job("mine", 1, {"cpu": "30"})
        Client(shown["Kubeconfig"]).create(paths.collection("batch/v1", "jobs", "research"), mine)

        eventually(lambda: api.get("workloads/research/mine-job/")["reason"] == "NeverFits")
        eventually(lambda: api.get("workloads/?state=finished")["count"] > 0, 120)
        assert any("kube-apiserver" in line for line in descendants(tmp_path).values())
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        assert not re.search("webhook|pool is full", (tmp_path / "output").read_text())
        assert (descendants(tmp_path), list(tmp_path.glob("karmada-queues-demo-*"))) == ({}, [])
