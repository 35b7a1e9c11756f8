import subprocess

import pytest

from queues.sandbox.controlplane import free_port
from tests.cluster import ROOT
from tests.e2e.stack import COMMAND, clean_environment
from tests.production.support import settings_in


def test_the_reference_lists_every_setting_and_no_other():
    assert settings_in("docs", pattern="configuration.md") == settings_in("dashboard", "queues")


@pytest.mark.parametrize(
    ("process", "name", "value"),
    [
        ("web", "KQ_DATABASE_URL", "mysql://me:hunter2@db.example/queues"),
        ("web", "KQ_DATABASE_URL", "postgresql://me:hunter2/x@db.example/queues"),
        ("beat", "KQ_BROKER_URL", "redis://:hunter2@valkey.example:port/0"),
        ("beat", "KQ_SECRET_KEY", "hunter2"),
        ("web", "KQ_METRICS_TOKEN", "hunter2"),
        ("worker", "KQ_LOG_FORMAT", "xml"),
        ("gate", "KQ_GATE_CA_SEED", "hunter2"),
        ("gate", "KQ_GATE_HOSTS", "https://gate.example:8443"),
    ],
)
def test_a_wrong_setting_stops_the_start_in_one_line_that_repeats_no_secret(tmp_path, process, name, value):
    done = subprocess.run(
        [*COMMAND, "run", process, f"--port={free_port()}"],
        cwd=ROOT,
        env=clean_environment(KQ_DATA_DIR=tmp_path, **{name: value}),
        capture_output=True,
        text=True,
        timeout=60,
    )

    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert name in line and "expected" in line and "hunter2" not in line
