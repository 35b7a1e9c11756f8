"""The login that `kubectl queues login` keeps, in a file that only its owner can read."""

import json
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from queues.kubectl.errors import Failure


class Login(NamedTuple):
    url: str = ""
    token: str = ""
    # The kubeconfig context whose token is to be sent. That token is read each time, and never stored.
    context: str = ""
    certificate_authority: str = ""


def path() -> Path:
    return (
        Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "karmada-queues" / "login.json"
    )


def load() -> Login:
    try:
        found = json.loads(path().read_bytes())
        return Login(*(str(found.get(name, "")) for name in Login._fields))
    except FileNotFoundError:
        return Login()
    except (OSError, ValueError, AttributeError) as error:
        raise Failure(f"{path()} cannot be read ({error}). Run kubectl queues login again") from error


def save(login: Login) -> None:
    try:
        path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path().parent, delete=False) as file:
            json.dump(login._asdict(), file)
        Path(file.name).replace(path())
    except OSError as error:
        raise Failure(f"{path()} cannot be written: {error.strerror}") from error
