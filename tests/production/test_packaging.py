"""What users install runs away from the checkout. Its dependencies are borrowed from this environment."""

import re
import subprocess

import pytest
import urllib3

from queues.sandbox.controlplane import free_port
from tests.cluster import ROOT
from tests.e2e.stack import Api, clean_environment, eventually
from tests.installing import install, pip


def wheel(folder):
    pip("wheel", "--no-deps", f"--wheel-dir={folder}", ROOT)
    return next(folder.glob("*.whl"))


def repository(_):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.server
@pytest.mark.parametrize("source", [wheel, repository])
def test_the_demo_serves_its_pages_and_files_and_releases_work(tmp_path, source):
    port, output = free_port(), tmp_path / "output"
    command = install(source(tmp_path), tmp_path / "venv")
    url, environment = f"http://127.0.0.1:{port}", clean_environment(PYTHONPATH="")
    with output.open("w") as log:
        demo = subprocess.Popen(
            [command, "demo", f"--port={port}"],
            cwd=tmp_path,
            env=environment,
            stdout=log,
            stderr=log,
        )
    try:
        eventually(lambda: demo.poll() is not None or "Ctrl-C" in output.read_text(), 120)
        assert demo.poll() is None, output.read_text()
        page = urllib3.request("GET", url).data.decode()
        files = re.findall(r'"(/static/[^"]+)"', page)
        assert 'type="password"' in page and any(".css" in name for name in files)
        assert {urllib3.request("GET", url + name).status for name in files} == {200}
        api = Api(url, re.search(r"API token: +(\w+)", output.read_text())[1])
        eventually(lambda: any(event["action"] == "released" for event in api.get("events/")["results"]))
    finally:
        demo.terminate()
        demo.wait()
