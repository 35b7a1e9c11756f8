import re

import pytest
from knox.crypto import hash_token

from tests.cli.commands import Command


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    return Command(tmp_path_factory.mktemp("token") / "not yet made")


def test_on_a_new_machine_it_prints_only_a_token_that_never_expires(command):
    done = command.run("token", "ada", "--admin")
    assert done.stderr.startswith(f"Made a new database at {command.folder}/queues.sqlite3.")
    printed = done.stdout
    assert re.fullmatch(r"[0-9a-f]{64}\n", printed)
    query = "SELECT digest, expiry, username, is_superuser FROM knox_authtoken JOIN auth_user ON id = user_id"
    assert command.rows(query) == [(hash_token(printed.strip()), None, "ada", 1)]


def test_limits_are_stored_and_an_empty_one_is_refused(command):
    printed = command.migrated().output("token", "ci", "--role=Manager", "--queue=default", "--lifetime=12h")
    assert re.fullmatch(r"kq_[0-9a-f]{64}\n", printed)
    hours = "round((julianday(expiry) - julianday(created)) * 24)"
    query = f"SELECT role, queues, {hours} FROM queues_token JOIN knox_authtoken ON digest = authtoken_ptr_id"
    assert command.rows(f"{query} WHERE role != ''") == [("manager", '["default"]', 12)]
    assert "--queues is empty" in command.refusal("token", "ci", "--queues", "")


def test_a_bad_name_gets_one_line(command):
    command.migrated()
    assert re.fullmatch(r"karmada-queues: An account's name is .*\n", command.refusal("token", "two words"))
