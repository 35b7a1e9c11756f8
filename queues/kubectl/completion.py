"""What the shell offers when Tab is pressed. A server that does not answer offers nothing, and says nothing."""

from collections.abc import Callable, Iterable

import click

from queues.kubectl import targets
from queues.kubectl.errors import Failure
from queues.kubectl.kubeconfig import Kubeconfig
from queues.kubectl.session import Session

SECONDS = 2.0
TYPES = ("queues", "workloads", "pools", "jobs", "deployments")

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _completer(offer: Callable[[Session, list[str], str], Iterable[str]]) -> Completer:
    """`offer` is given the words so far, and the one that is being typed."""

    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
        before = list(context.params.get("words") or ())
        try:
            offered = offer(context.ensure_object(Session), before, typed)
            return [each for each in offered if each.startswith(typed) and each not in before]
        except Failure:
            return []

    return complete


def _names(session: Session, path: str) -> list[str]:
    session.api.timeout = SECONDS
    return [row["name"] for row in session.api.get(path, page_size=1000)["results"]]


def _workloads(session: Session, before: list[str], typed: str) -> list[str]:
    """Bare names after a type, and otherwise TYPE/NAME."""
    after_type = bool(before) and "/" not in before[0]
    kind, slash, start = (before[0], "", typed) if after_type else typed.partition("/")
    prefix = kind + slash if slash else ""
    if (after_type or slash) and kind in (*targets.QUEUES, *targets.POOLS):
        return [prefix + name for name in _names(session, "pools/" if kind in targets.POOLS else "queues/")]
    session.api.timeout = SECONDS
    rows = session.api.get("workloads/", namespace=session.namespace, search=start, page_size=500)["results"]
    if not (after_type or slash):
        return [f"{row['kind'].lower()}/{row['name']}" for row in rows]
    wanted = targets.parse([kind or "all"], lone_name=False)[0]
    return [prefix + row["name"] for row in rows if wanted.covers(row)]


def _gettable(session: Session, before: list[str], typed: str) -> Iterable[str]:
    return _workloads(session, before, typed) if before or "/" in typed else TYPES


workloads = _completer(_workloads)
gettable = _completer(_gettable)
queues = _completer(lambda session, *_: _names(session, "queues/"))
namespaces = _completer(lambda session, *_: _names(session, "namespaces/"))
contexts = _completer(lambda session, *_: Kubeconfig(session.kubeconfig).contexts())
