"""Commands that are given a data folder with no database in it."""

import pytest

from tests.cli.commands import Command

FILE = "queues: [{name: research}]"


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path / "mistyped")


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["export"], 1),
        (["doctor"], 1),
        (["apply", "-", "--dry-run"], 0),
        (["showmigrations"], 0),
        (["migrate", "--check"], 1),
    ],
)
def test_a_command_that_only_looks_says_where_it_looked_and_makes_nothing(command, words, status):
    done = command.run(*words, stdin=FILE)

    assert f"There is no database at {command.folder}/queues.sqlite3" in done.stdout + done.stderr
    assert (done.returncode, command.folder.exists()) == (status, False)


def test_apply_says_that_it_made_a_database_and_only_the_first_time(command):
    done = command.run("apply", "-", stdin=FILE)

    assert done.stderr.startswith(f"Made a new database at {command.folder}/queues.sqlite3.")
    assert (done.returncode, done.stdout) == (0, "+ research\nCreated 1, changed 0, deleted 0.\n")
    assert command.output("apply", "-", stdin=FILE) == "The queues already match the file.\n"


def test_a_database_with_no_tables_counts_as_missing_and_is_given_none(command):
    command.folder.mkdir()
    (command.folder / "queues.sqlite3").touch()

    assert "There is no database" in command.refusal("export")
    assert command.run("apply", "-", "--dry-run", stdin=FILE).stdout.startswith("+ research\n")
    assert command.rows("SELECT name FROM sqlite_master") == []
    assert "Made a new database" in command.output("migrate")


def test_install_makes_no_ca_that_the_running_gate_would_not_have(command, unreachable):
    refusal = command.refusal("install", "--gate-url=https://127.0.0.1:8443", "--kubeconfig", unreachable)

    assert f"There is no CA in {command.folder}" in refusal
    assert not command.folder.exists()
