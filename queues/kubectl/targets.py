"""Finding the workloads that a command names, as `job/train`, `jobs`, `job a b` or just `train`."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple
from urllib.parse import quote

import click

from queues.core.objects.steps import Step
from queues.kubectl.api import Json
from queues.kubectl.errors import Failure, NotFound
from queues.kubectl.session import Session

ANY_KIND = ("workloads", "workload", "wl", "all")
QUEUES = ("queues", "queue", "q")
POOLS = ("pools", "pool")
UNFINISHED = "pending,released,running,zero"

_SHORT_NAMES = {
    "cj": "cronjob",
    "deploy": "deployment",
    "ds": "daemonset",
    "po": "pod",
    "rc": "replicationcontroller",
    "rs": "replicaset",
    "sts": "statefulset",
    "vcjob": "job.batch.volcano.sh",
    "wf": "workflow",
}


class Target(NamedTuple):
    # As typed, such as `jobs` or `job.batch`. Empty for any kind.
    kind: str = ""
    # Empty for all of the kind.
    name: str = ""

    def __str__(self) -> str:
        return "/".join(filter(None, self)) or "workloads"

    def is_of_kind(self, kind: str, group: str) -> bool:
        step = Step(self.name, _SHORT_NAMES.get(self.kind, self.kind))
        return step.takes(f"{kind}.{group}")

    def covers(self, workload: Json) -> bool:
        return self.name in ("", workload["name"]) and self.is_of_kind(workload["kind"], _group(workload))


def parse(words: Sequence[str], *, lone_name: bool = True) -> list[Target]:
    """With `lone_name`, a single word is a workload's name. Otherwise it is a type."""
    if any("/" in word for word in words):
        parts = [word.split("/") for word in words]
        if bad := [word for word, each in zip(words, parts, strict=True) if len(each) != 2 or not all(each)]:
            raise click.UsageError(
                f"{bad[0]!r} is not TYPE/NAME, such as job/train. Give a namespace with -n."
            )
        return list(dict.fromkeys(Target(_kind(kind), name) for kind, name in parts))
    if not all(words):
        raise click.UsageError("A name is empty.")
    if len(words) == 1 and lone_name:
        return [Target("", words[0])]
    kinds = words[0].split(",") if words else [""]
    return list(dict.fromkeys(Target(_kind(kind), name) for kind in kinds for name in words[1:] or [""]))


def chosen(words: Sequence[str], selector: str, everything: bool) -> list[Target]:
    """For a command that acts on workloads: it takes names, or else a selector or --all."""
    found = parse(words, lone_name=not (selector or everything))
    if bool(selector.strip(" ,") or everything) == all(target.name for target in found):
        raise click.UsageError("Give either names, such as job/train, or else -l or --all.")
    return found


def find(session: Session, target: Target, *, all_namespaces: bool = False, **filters: object) -> list[Json]:
    namespace = "" if all_namespaces else session.namespace
    reply = session.api.every("workloads/", namespace=namespace, name=target.name, **filters)
    return list({key_of(each): each for each in reply["results"] if target.covers(each)}.values())


def find_one(session: Session, target: Target) -> Json:
    if not (found := find(session, target)):
        raise NotFound(missing(session, target))
    return only(target, found)


def only(target: Target, found: list[Json]) -> Json:
    if len(found) > 1:
        raise Failure(f"{target} could be {' or '.join(map(name_of, found))}. Name one of those")
    return found[0]


def missing(session: Session, target: Target) -> str:
    return (
        f"{target} was not found in the namespace {session.namespace}. A workload is listed once a propagation "
        "policy matches it, if its namespace is managed and you may see it"
    )


def refuse_unknown_kind(target: Target, others: Sequence[str] = ()) -> None:
    """For a type that found nothing, which may be a slip. `others` are the other words that would have done."""
    from queues.core.objects.kinds import RUNS_PODS

    known = [kind.partition(".")[::2] for kind in RUNS_PODS]
    if not any(target.is_of_kind(*each) for each in known):
        close = get_close_matches(
            target.kind, [*others, ANY_KIND[0], *(kind.lower() for kind, _ in known)], 1
        )
        advice = f". Did you mean {close[0]}?" if close else ""
        raise Failure(f'no workload here has the type "{target.kind}"{advice}')


def name_of(workload: Json) -> str:
    """As kubectl prints it, and takes it: job.batch/train."""
    return f"{'.'.join(filter(None, (workload['kind'].lower(), _group(workload))))}/{workload['name']}"


def key_of(workload: Json) -> str:
    return f"{workload['namespace']}/{workload['binding']}"


def path_of(workload: Json) -> str:
    return f"workloads/{quote(key_of(workload))}/"


def _kind(typed: str) -> str:
    return "" if typed.lower() in ANY_KIND else typed.lower()


def _group(workload: Json) -> str:
    return str(workload["api_version"].rpartition("/")[0])
