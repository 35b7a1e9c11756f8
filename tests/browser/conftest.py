"""A real browser on the real stack, over a sandbox that is set up once."""

import os
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from dashboard.pages.polling import Pace
from queues.sandbox import members
from queues.sandbox.standin import StandIn
from tests.browser.visitor import PASSWORD, sign_in
from tests.cluster import plane_fixture
from tests.e2e.stack import COMMAND, Stack, clean_environment
from tests.e2e.tenant import Tenant

PATIENCE_MS = 30_000
HOUR = {"karmada-queues/expected-runtime": "1h"}

plane = plane_fixture("package")


@pytest.fixture(scope="package")
def sandbox(plane):
    members.join(plane.client, "member1", allocatable={"cpu": "64", "memory": "256Gi", "pods": "1k"})
    with StandIn(plane.client, default_runtime=None) as standin:
        yield plane, standin


@pytest.fixture(scope="package")
def stack(sandbox, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack"), sandbox[0].kubeconfig) as stack:
        command = [*COMMAND, "password", "operator", "--admin"]
        subprocess.run(
            command, input=PASSWORD, text=True, env=clean_environment(**stack.settings), check=True
        )
        for name in ("gate", "web", "worker", "beat"):
            stack.start(name)
        stack.install()
        yield stack


@pytest.fixture(scope="package")
def new_tenant(sandbox, stack):
    """A namespace with a queue of its own name."""

    def make(name, **queue):
        stack.queue(name, namespaces=[name], **queue)
        return Tenant(sandbox[0].client, sandbox[1], stack, name)

    return make


@pytest.fixture(scope="package")
def research(new_tenant):
    """A full queue with two jobs waiting, and a service at zero. Tests leave it as it is."""
    tenant = new_tenant("research", capacity={"cpu": "4"})
    service = tenant.deployment("preview", 3)
    tenant.runs(service)
    tenant.scale(service, 0)
    tenant.shows(service, state="zero")
    tenant.runs(tenant.job("first", 4, annotations=HOUR))
    for name in ("train", "evaluate"):
        tenant.waits(tenant.job(name, 3, annotations=HOUR), "QueueFull")
    return tenant


@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    found = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture(scope="package")
def login(browser, stack):
    with browser.new_context(base_url=stack.url) as context:
        sign_in(context.new_page())
        return context.storage_state()


@pytest.fixture
def page(browser, stack, login):
    """Signed in, at the front page. A script's error, or anything that the CSP refuses, fails the test."""
    faults = []
    with browser.new_context(base_url=stack.url, storage_state=login) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto("/")
        yield page
    assert faults == []


@pytest.fixture(autouse=True)
def no_round(monkeypatch):
    """Polls share nothing with those of the test before."""
    monkeypatch.setattr("dashboard.pages.rounds._latest", None)
    monkeypatch.setattr("dashboard.pages.frame._pace", Pace())
