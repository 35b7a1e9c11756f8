"""Reading manifests as `kubectl apply -f` does: files, folders or standard input, in YAML or JSON."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from queues.kubectl.api import Json
from queues.kubectl.errors import Failure

MAX_FILE_BYTES = 16 * 2**20
# The API's limits, for what is sent.
MAX_SENT_BYTES = 2**20 - 1000
MAX_DEPTH = 60

SUFFIXES = (".json", ".yaml", ".yml")
# They run no pods, and may be secret or large, so they never leave this machine.
NOT_SENT = ("Secret", "ConfigMap", "CustomResourceDefinition")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Dates, a lone = and binary values stay text, as JSON has nothing else for them."""


for _tag in ("timestamp", "value", "binary"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", yaml.SafeLoader.construct_scalar)


def read(names: Sequence[str], *, recursive: bool) -> list[Json]:
    found, room = [], MAX_SENT_BYTES
    for name, raw in _files(names, recursive):
        for document in _documents(name, raw):
            for each in _objects(name, document):
                room = _take_room(name, each, room)
                found.append(each)
    if not found:
        raise Failure(f"there is no workload in {', '.join(names)}")
    return found


def _files(names: Sequence[str], recursive: bool) -> Iterator[tuple[str, bytes]]:
    for name in names:
        if name == "-":
            yield "standard input", sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
            continue
        if "://" in name:
            raise Failure(f"{name} is not fetched. Download it, or pipe it to -f -")
        try:
            inside = sorted(Path(name).glob("**/*" if recursive else "*"))
            listed = [path for path in inside if path.suffix in SUFFIXES and path.is_file()]
            for path in listed if Path(name).is_dir() else [Path(name)]:
                with path.open("rb") as file:
                    yield str(path), file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise Failure(f"{error.filename} cannot be read: {error.strerror}") from error


def _documents(name: str, raw: bytes) -> list[Any]:
    if len(raw) > MAX_FILE_BYTES:
        raise Failure(f"{name} is larger than {MAX_FILE_BYTES // 2**20} MiB")
    # A byte that cannot be decoded is most likely in a comment. Web pages put no-break spaces in what is copied.
    text = raw.decode(json.detect_encoding(raw), errors="replace").replace("\N{NO-BREAK SPACE}", " ")
    with suppress(ValueError, RecursionError):
        return _json_stream(text)
    try:
        depth = 0
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise Failure(f"{name} is nested more than {MAX_DEPTH} deep")
        return list(yaml.load_all(text, _Loader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Failure(f"{name}, line {line}: this is not YAML or JSON: {error.problem}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise Failure(f"{name} is not YAML or JSON: {str(error).splitlines()[0]}") from error


def _json_stream(text: str) -> list[Any]:
    """One value after another, as `kubectl create -o json` prints several."""
    found, rest = [], text.strip()
    while rest:
        value, end = json.JSONDecoder().raw_decode(rest)
        found.append(value)
        rest = rest[end:].lstrip()
    return found


def _objects(name: str, document: Any, *, is_item: bool = False) -> Iterator[Json]:
    if document is None:
        return
    if not (isinstance(document, dict) and document.get("kind") and document.get("apiVersion")):
        raise Failure(f"{name} has a document that is not a Kubernetes object, with apiVersion and kind")
    if str(document["kind"]).endswith("List") and isinstance(document.get("items"), list) and not is_item:
        for item in document["items"]:
            yield from _objects(name, item, is_item=True)
    elif document["kind"] not in NOT_SENT:
        yield _trimmed(document)


def _trimmed(document: Json) -> Json:
    """Without the bulk that `kubectl get -o yaml` adds."""
    if isinstance(metadata := document.get("metadata"), dict):
        metadata.pop("managedFields", None)
        if isinstance(metadata.get("annotations"), dict):
            metadata["annotations"].pop(_LAST_APPLIED, None)
    return {key: value for key, value in document.items() if key != "status"}


def _take_room(name: str, each: Json, room: int) -> int:
    """Counted piece by piece, as aliases can make a small file expand without end."""
    try:
        for piece in json.JSONEncoder(separators=(",", ":"), allow_nan=False).iterencode(each):
            if (room := room - len(piece)) < 0:
                raise Failure(
                    f"with {name}, the manifests come to more than 1 MiB. Ask about fewer at a time"
                )
    except (ValueError, TypeError, RecursionError) as error:
        raise Failure(f"{name} has a value that JSON cannot hold: {error}") from error
    return room - 1
