"""A disk that takes no more. A limit on the size of files makes every write fail in the same way."""

import re
import resource
import subprocess

import pytest

from tests.cli.commands import Command


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    return Command(tmp_path_factory.mktemp("full")).migrated()


def with_no_room(command, *words):
    return subprocess.run(
        [*command.words, *words],
        env=command.environment,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
    )


def test_doctor_blames_the_disk_and_not_the_worker(command):
    printed = with_no_room(command, "doctor").stdout

    assert re.search(rf"FAILED +database +cannot write in {command.folder}: File too large", printed)
    assert re.search("FAILED +broker", printed) and re.search("unchecked +worker", printed)


def test_the_web_process_is_not_ready(command):
    ask = "from dashboard import probes; reply = probes.readyz(None); print(reply.status_code, reply.text)"

    printed = with_no_room(command, "shell", "-v0", "-c", ask).stdout

    assert printed.strip() == "503 the database cannot be written: File too large"


def test_a_message_that_cannot_be_written_leaves_no_file(command):
    send = "from dashboard.celery import app; app.send_task('queues.tasks.periodic.tick')"
    command.output("shell", "-c", send)
    (sent,) = (command.folder / "messages").iterdir()

    assert "cannot write" in with_no_room(command, "shell", "-c", send).stderr
    assert list((command.folder / "messages").iterdir()) == [sent]
