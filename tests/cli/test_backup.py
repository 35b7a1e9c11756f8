"""`backup` and `restore`."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.cli.commands import Command

# Ends as a killed server does, with its last commit only in the -wal.
CRASH = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.execute("PRAGMA journal_mode=WAL")
database.execute("UPDATE queues_queue SET name = 'later' WHERE name = 'research'")
os._exit(0)
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    command = Command(tmp_path_factory.mktemp("original")).migrated()
    command.output("apply", "-", stdin="queues: [{name: research}]")
    command.output("backup", command.folder / "backup")
    return command.folder


@pytest.fixture
def command(original, tmp_path):
    """On a folder with a database and its backup. The folder's name needs quoting in a URL."""
    return Command(shutil.copytree(original, tmp_path / "a b+%41?#é"))


def crash(command):
    subprocess.run([sys.executable, "-c", CRASH, command.folder / "queues.sqlite3"], check=True)
    assert (command.folder / "queues.sqlite3-wal").stat().st_size


def queues_in(path):
    with closing(sqlite3.connect(path)) as database:
        return {name for (name,) in database.execute("SELECT name FROM queues_queue")} - {"default"}


def contents(command):
    return {path.name: path.read_bytes() for path in command.folder.iterdir()}


def test_a_backup_is_one_private_file_with_what_is_still_in_the_wal(command, tmp_path):
    crash(command)
    (folder := tmp_path / "backups").mkdir()

    command.output("backup", folder / "monday")

    assert [(path.name, path.stat().st_mode & 0o777) for path in folder.iterdir()] == [("monday", 0o600)]
    assert queues_in(folder / "monday") == {"later"}


def test_a_backup_overwrites_nothing_and_needs_a_database_and_a_folder(command, tmp_path):
    before = contents(command)

    assert "exists already" in command.refusal("backup", command.folder / "backup")
    assert "cannot be written" in command.refusal("backup", tmp_path / "absent" / "monday")
    assert "There is no database" in Command(tmp_path / "mistyped").refusal("backup", tmp_path / "monday")
    assert (contents(command), list(tmp_path.iterdir())) == (before, [command.folder])


def test_a_restore_beside_a_stale_wal_holds_the_federation_and_can_be_undone(command):
    crash(command)
    backup = contents(command)["backup"]

    printed = command.output("restore", command.folder / "backup")

    assert queues_in(command.folder / "queues.sqlite3") == {"research"}
    [(scope, why, until)] = command.rows("SELECT scope, why, until FROM queues_hold")
    assert (scope, until, why.startswith("restored from a backup")) == ("federation", None, True)
    assert (command.folder / "backup").read_bytes() == backup
    (kept,) = command.folder.glob("replaced-*")
    assert str(kept) in printed

    command.output("restore", kept / "queues.sqlite3")

    assert queues_in(command.folder / "queues.sqlite3") == {"later"}


def test_a_hold_in_the_backup_loses_its_end_and_keeps_its_reason(command, tmp_path):
    with closing(sqlite3.connect(command.folder / "backup")) as backup, backup:
        backup.execute(
            "INSERT INTO queues_hold (scope, target, who, why, since, until) "
            "VALUES ('federation', '', 'admin', 'maintenance', '2020-01-01 00:00', '2020-01-02 00:00')"
        )
    new_machine = Command(tmp_path / "new")

    new_machine.output("restore", command.folder / "backup")

    [(why, until)] = new_machine.rows("SELECT why, until FROM queues_hold")
    assert (why.endswith("maintenance"), until) == (True, None)


def test_a_database_that_is_beyond_reading_is_replaced_and_kept(command):
    (command.folder / "queues.sqlite3").write_bytes(b"ruined")

    command.output("restore", command.folder / "backup")

    assert queues_in(command.folder / "queues.sqlite3") == {"research"}
    assert [path.read_bytes() for path in command.folder.glob("replaced-*/*")] == [b"ruined"]


def test_a_file_that_is_no_sound_database_of_ours_is_refused(command, tmp_path):
    (tmp_path / "text").write_text("queues: []\n" * 100)
    (tmp_path / "empty").touch()
    with closing(sqlite3.connect(tmp_path / "foreign")) as foreign:
        foreign.execute("CREATE TABLE django_migrations (app)")
    before = contents(command)
    (tmp_path / "cut short").write_bytes(before["backup"][: len(before["backup"]) // 2])

    for name in ("text", "empty", "foreign"):
        assert "is not a database of Karmada Queues" in command.refusal("restore", tmp_path / name)
    assert "malformed" in command.refusal("restore", tmp_path / "cut short")
    assert "There is no file" in command.refusal("restore", tmp_path / "absent")
    assert "the database itself" in command.refusal("restore", command.folder / "queues.sqlite3")
    assert contents(command) == before


def test_a_restore_is_refused_while_a_process_of_ours_runs_even_with_no_connection_open(command):
    idle = [*command.words, "shell", "-v0", "-c", "print(flush=True); input()"]
    with subprocess.Popen(
        idle, env=command.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as ours:
        ours.stdout.readline()
        refusal = command.refusal("restore", command.folder / "backup")
        ours.communicate(b"\n")

    assert "is in use" in refusal


def test_while_another_program_has_the_database_open_a_backup_works_and_a_restore_is_refused(command):
    with closing(sqlite3.connect(command.folder / "queues.sqlite3")) as other:
        other.execute("UPDATE queues_queue SET name = 'uncommitted' WHERE name = 'research'")

        command.output("backup", command.folder / "second")
        assert "is in use" in command.refusal("restore", command.folder / "backup")

    assert queues_in(command.folder / "second") == {"research"}


@pytest.mark.parametrize(("verb", "tool"), [("backup", "pg_dump"), ("restore", "pg_restore")])
def test_on_postgresql_it_names_the_tool_to_use(command, verb, tool):
    command.environment["KQ_DATABASE_URL"] = "postgresql://db.invalid/queues"

    assert tool in command.refusal(verb, command.folder / "backup")
