"""What `uninstall` does in a namespace that is no longer managed."""

from argparse import Namespace
from contextlib import nullcontext

import pytest

from dashboard.cli import options, uninstall
from queues.core import names
from queues.karmada import installation
from queues.services.zero import sleep
from tests.services.support import ADMIN
from tests.worker.memory_karmada import pod_template
from tests.worker.stepped_worker import add_queue, row


@pytest.fixture
def run(worker, karmada, monkeypatch, capsys):
    """Runs it with a selector that matches no namespace, and returns what it printed."""

    def run(*, dry_run=False):
        installation.unregister(karmada)
        monkeypatch.setenv("KQ_NAMESPACE_SELECTOR", "queues=on")
        uninstall.run(Namespace(dry_run=dry_run))
        return capsys.readouterr().out

    monkeypatch.setattr(options, "karmada", lambda arguments: nullcontext(karmada))
    monkeypatch.setattr(installation, "require_karmada", lambda client: None)
    monkeypatch.setattr(installation.time, "sleep", lambda _: (karmada.schedule(), karmada.detect()))
    add_queue(cpu=4)
    karmada.submit("web", 2, kind="Deployment")
    worker.settle()
    return run


def test_a_sleeper_is_woken(run, worker, karmada):
    sleep.sleep(actor=ADMIN, workload=row("web"))
    worker.settle()
    assert "Released 1 binding." in run()
    assert (karmada.pods("web"), karmada.is_suspended("web")) == (2, False)
    assert names.ASLEEP not in karmada.binding("web")["metadata"]["annotations"]


def test_a_held_edit_is_lifted(run, worker, karmada):
    karmada.edit("web", {"spec": {"template": pod_template(3)}})
    worker.settle()
    assert karmada.cpus("web") == 2
    run()
    assert karmada.cpus("web") == 6


@pytest.mark.parametrize(("dry_run", "verb"), [(True, "Would leave"), (False, "Left")])
def test_a_kept_zero_with_no_mark_stays_suspended_and_is_named(run, karmada, dry_run, verb):
    kept = {"suspension": {"scheduling": True}, "clusters": [{"name": "member1"}]}
    karmada.edit_binding("web", {"spec": kept})
    karmada.scale("web", 0)
    karmada.submit("waiting")
    last_line = run(dry_run=dry_run).splitlines()[-1]
    assert last_line.startswith(f"{verb} suspended at zero") and ": team/web-deployment. " in last_line
    assert (karmada.placed("web"), karmada.is_suspended("web")) == ({"member1": 0}, True)
    assert karmada.is_suspended("waiting")
