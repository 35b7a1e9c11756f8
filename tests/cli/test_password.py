import os
import pty
from subprocess import PIPE, Popen

import pytest
from django.contrib.auth.hashers import PBKDF2PasswordHasher

from tests.cli.commands import Command

STRONG = " correct horse é "


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    return Command(tmp_path_factory.mktemp("password")).migrated()


def accepts(command, name, password):
    stored = dict(command.rows("SELECT username, password FROM auth_user"))
    return PBKDF2PasswordHasher().verify(password, stored[name])


def typed(command, name, *answers):
    keyboard, terminal = pty.openpty()
    # In a new session it has no /dev/tty, and so asks on the terminal that it is given.
    options = {"stdin": terminal, "stdout": PIPE, "stderr": PIPE, "start_new_session": True}
    with Popen([*command.words, "password", name], env=command.environment, **options) as process:
        for answer in answers:
            assert b":" in iter(lambda: process.stderr.read(1), b"")
            os.write(keyboard, f"{answer}\n".encode())
        _, errors = process.communicate()
    os.close(keyboard)
    os.close(terminal)
    return process.returncode, errors.decode()


def test_a_piped_line_is_the_password_whatever_its_ending(command):
    assert (
        command.output("password", "ada", stdin=f"\ufeff{STRONG}\r\nmore\n") == "Set the password of ada.\n"
    )
    assert accepts(command, "ada", STRONG)


def test_a_weak_password_is_refused_with_the_causes(command):
    assert "too common" in command.refusal("password", "weak", stdin="password\n")


def test_a_terminal_is_asked_twice(command):
    assert typed(command, "max", STRONG, STRONG)[0] == 0
    status, errors = typed(command, "max", "another good one", "another good onw")
    assert (status, "differ" in errors) == (1, True)
    assert accepts(command, "max", STRONG)
