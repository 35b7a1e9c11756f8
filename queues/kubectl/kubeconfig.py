"""What the plugin reads from a kubeconfig: a context's namespace and, only when told to, its user's token."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

from queues.kubectl.errors import Failure

Json = dict[str, Any]


class Kubeconfig:
    """Several files are merged as kubectl merges them: the first to set a thing wins."""

    def __init__(self, path: str = "") -> None:
        listed = os.environ.get("KUBECONFIG") or str(Path.home() / ".kube" / "config")
        paths = [Path(path)] if path else [Path(each) for each in listed.split(os.pathsep) if each]
        self._files = {each: _read(each) for each in paths if path or each.is_file()}
        self.current = str(next(filter(None, (f.get("current-context") for f in self._files.values())), ""))

    def contexts(self) -> list[str]:
        return [each["name"] for file in self._files.values() for each in _entries(file, "context")]

    def namespace(self, context: str = "") -> str:
        name = context or self.current
        return str((name and self._find("context", name)[1].get("namespace")) or "default")

    def token(self, name: str) -> str:
        """That of the named context's user."""
        path, user = self._find("user", self._find("context", name)[1].get("user", ""))
        if user.get("tokenFile"):
            try:
                return (path.parent / str(user["tokenFile"])).read_text().strip()
            except (OSError, UnicodeError) as error:
                raise Failure(f"the tokenFile of the context {name} cannot be read: {error}") from error
        token = user.get("token") or _part(_part(user, "auth-provider"), "config").get("id-token")
        if token := token or (user.get("exec") and _from_program(_part(user, "exec"), path.parent)):
            return str(token)
        raise Failure(
            f"the user of the context {name} has no token, and a client certificate cannot be used here. "
            "Use a token from the API tokens page"
        )

    def _find(self, what: str, name: str) -> tuple[Path, Json]:
        for path, file in self._files.items():
            for each in _entries(file, what):
                if each["name"] == name:
                    return path, _part(each, what)
        raise Failure(f'the kubeconfig has no {what} named "{name}"')


def _read(path: Path) -> Json:
    try:
        # Every value stays text, so that the namespace 010 is not read as 8.
        found = yaml.load(path.read_bytes(), getattr(yaml, "CBaseLoader", yaml.BaseLoader)) or {}
    except OSError as error:
        raise Failure(f"the kubeconfig {path} cannot be read: {error.strerror}") from error
    except yaml.YAMLError as error:
        # The library's own message would quote the line, which may hold a credential.
        mark = getattr(error, "problem_mark", None)
        raise Failure(
            f"the kubeconfig {path} is not YAML{f' at line {mark.line + 1}' if mark else ''}"
        ) from None
    if not isinstance(found, dict):
        raise Failure(f"{path} is not a kubeconfig")
    return found


def _entries(parent: Json, what: str) -> list[Json]:
    return [each for each in _list(parent, f"{what}s") if isinstance(each, dict) and "name" in each]


def _list(parent: Json, key: str) -> list[Any]:
    return found if isinstance(found := parent.get(key), list) else []


def _part(parent: Json, key: str) -> Json:
    return found if isinstance(found := parent.get(key), dict) else {}


def _from_program(spec: Json, folder: Path) -> str:
    """Runs a credential plugin, such as kubelogin. It may ask the user to sign in."""
    command = str(spec.get("command", ""))
    program = str(folder.absolute() / command) if os.sep in command else command
    interactive = sys.stdin.isatty() and spec.get("interactiveMode") != "Never"
    info = {
        "apiVersion": spec.get("apiVersion"),
        "kind": "ExecCredential",
        "spec": {"interactive": interactive},
    }
    try:
        given = {each["name"]: each["value"] for each in _list(spec, "env")}
        printed = subprocess.run(
            [program, *_list(spec, "args")],
            env={**os.environ, **given, "KUBERNETES_EXEC_INFO": json.dumps(info)},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            check=True,
        ).stdout
        return str(json.loads(printed)["status"].get("token") or "")
    except subprocess.CalledProcessError as error:
        raise Failure(f"the credential plugin {command} ended with status {error.returncode}") from None
    except OSError as error:
        raise Failure(f"the credential plugin {command} cannot be run: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Failure(f"the credential plugin {command} gave no ExecCredential") from None
