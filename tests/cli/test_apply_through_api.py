"""`apply` and `export` on a machine that has only an address and a token."""

import pytest
import yaml

from queues.models import Event, Queue
from queues.sandbox.controlplane import free_port
from queues.services import accounts
from tests import rows
from tests.cli.commands import Command
from tests.services.setup.support import EVERYTHING, stored


@pytest.fixture
def runner(tmp_path):
    command = Command(tmp_path / "data")
    yield command
    assert not command.folder.exists()


@pytest.fixture
def command(runner, live_server):
    token = accounts.create_token(user=rows.user("pipeline", role="admin"), name="ci")
    runner.environment |= {"KQ_URL": f"{live_server.url}/", "KQ_TOKEN": token}
    return runner


pytestmark = pytest.mark.django_db(transaction=True)


def test_a_pipeline_checks_applies_and_exports(command):
    check = command.run("apply", "-", "--check", stdin=EVERYTHING)
    assert (check.returncode, check.stderr, Queue.objects.count()) == (3, "", 1)
    assert "~ the federation\n    follow_clusters: false -> true\n" in check.stdout
    assert '    query: sum(rate(http_requests_total{app="web"}[5m]))\n' in check.stdout
    assert "\n! idle rule shop/web-deployment: It has nothing to act on yet." in check.stdout
    assert command.output("apply", "-", "--dry-run", stdin=EVERYTHING) == check.stdout

    assert command.output("apply", "-", stdin=EVERYTHING).endswith("Created 6, changed 1, deleted 0.\n")
    assert set(Event.objects.values_list("who", flat=True)) == {"pipeline"}
    assert list(yaml.safe_load(command.output("export"))) == ["queues"]
    exported = command.output("export", "--all")
    assert yaml.safe_load(exported) == stored()
    assert command.output("apply", "-", "--check", "--prune", stdin=exported).endswith(
        "already matches the file.\n"
    )


def test_refusals_read_as_they_do_on_the_database(command):
    assert command.refusal("apply", "-", stdin="queues:\n- name: a\n  weight: 0").splitlines() == [
        "karmada-queues: Nothing was changed.",
        "<stdin>, line 3: queue a: weight: Give a whole number from 1 to 1000000.",
    ]
    rows.workload(queue=rows.queue("old").name)
    refusal = command.refusal("apply", "-", "--prune", stdin="queues: [{name: new}]")
    assert refusal.endswith("Name a queue to take its work. Give it with --move-to.\n")
    assert not Queue.objects.filter(name="new").exists()

    command.environment["KQ_TOKEN"] = accounts.create_token(user=rows.user(), name="ci")
    assert "Only an admin can apply a file." in command.refusal("apply", "-", stdin="queues: []")
    command.environment["KQ_TOKEN"] = "revoked"
    assert "KQ_TOKEN was refused" in command.refusal("export")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"KQ_URL": "http://127.0.0.1:{}"}, "KQ_URL is set and KQ_TOKEN is not."),
        ({"KQ_TOKEN": "abc"}, "KQ_TOKEN is set and KQ_URL is not."),
        ({"KQ_URL": "127.0.0.1:{}", "KQ_TOKEN": "abc"}, "KQ_URL is not an address"),
        ({"KQ_URL": "http://127.0.0.1:{}", "KQ_TOKEN": "abc"}, "cannot be reached"),
    ],
)
def test_a_wrong_setting_never_falls_back_to_a_database(runner, settings, cause):
    runner.environment |= {name: value.format(free_port()) for name, value in settings.items()}
    assert cause in runner.refusal("apply", "-", stdin="queues: []")
