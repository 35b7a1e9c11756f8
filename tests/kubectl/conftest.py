"""The plugin runs in the test's process, and asks the real API over HTTP."""

import shlex
from types import SimpleNamespace

import pytest
import yaml
from click.testing import CliRunner

from queues.kubectl import main, polling
from queues.services import accounts
from tests import rows


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A kubeconfig whose current context is in the namespace team, and no saved login."""
    contexts = [
        {"name": "work", "context": {"namespace": "team", "user": "me"}},
        {"name": "play", "context": {"namespace": "other", "user": "nobody"}},
    ]
    (tmp_path / "config").write_text(yaml.safe_dump({"current-context": "work", "contexts": contexts}))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def token(transactional_db):
    return accounts.create_token(user=rows.user("ada", role="admin"), name="test")


@pytest.fixture
def server(live_server, token, monkeypatch):
    monkeypatch.setenv("KQ_URL", live_server.url)
    monkeypatch.setenv("KQ_TOKEN", token)
    return live_server


@pytest.fixture
def meanwhile(monkeypatch):
    """A list of functions. Each pause of a wait or a watch takes no time, and calls the next of them."""
    steps, clock = [], SimpleNamespace(now=0.0)

    def sleep(seconds):
        clock.now += seconds
        if steps:
            steps.pop(0)()

    monkeypatch.setattr(polling, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep))
    return steps


def run(line, stdin=None, *, status=0):
    words = main.spelt_for_click(shlex.split(line))
    result = CliRunner().invoke(main.plugin, words, input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def table(line):
    return [each.split() for each in run(line).stdout.splitlines()]


def refusal(line, stdin=None, *, status=1):
    """What it says on standard error, having printed no result."""
    result = run(line, stdin, status=status)
    assert result.stdout == ""
    return result.stderr
