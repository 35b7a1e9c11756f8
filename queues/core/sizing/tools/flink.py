"""The Flink operator's FlinkDeployment. Its fields win over the same settings in `flinkConfiguration`."""

import re
from dataclasses import replace
from itertools import zip_longest

from queues.core import names
from queues.core.quota.resources import Resources
from queues.core.sizing.fields import Field
from queues.core.sizing.pods import Container, Pod, read_pod_spec, read_resources
from queues.core.sizing.size import Estimate, Part, Size
from queues.core.sizing.tools.jvm import parse_bytes

MAIN = "flink-main-container"
AUTOSCALER_MAX_PARALLELISM = 200
MAX_NESTING = 8


class Settings:
    """`flinkConfiguration`, whose keys may be dotted, nested or both."""

    def __init__(self, root: Field) -> None:
        self._root = root
        self._found: dict[str, Field] = {}
        self._add(root, "", MAX_NESTING)

    def _add(self, group: Field, prefix: str, depth: int) -> None:
        for name, each in group.entries().items():
            self._found[prefix + name] = each
            if depth and isinstance(each.value, dict):
                self._add(each, f"{prefix}{name}.", depth - 1)

    def get(self, *keys: str) -> Field:
        """The first of these that has a value. The later keys are older spellings."""
        found = (self._found.get(key) for key in keys)
        absent = Field(None, f"{self._root.path}.{keys[0]}")
        return next((each for each in found if each and not isinstance(each.value, dict)), absent)


def read(root: Field) -> Size:
    spec = root.key("spec").required()
    settings = Settings(spec.key("flinkConfiguration"))
    slots = max(settings.get("taskmanager.numberOfTaskSlots").number(1), 1)
    managers = spec.at("jobManager.replicas") or settings.get("kubernetes.jobmanager.replicas")
    workers, estimate = _task_managers(spec, settings, slots)
    parts = (
        Part("jobmanager", max(managers.number(1), 1), _pod(spec, settings, "jobManager", 1)),
        Part("taskmanager", workers, _pod(spec, settings, "taskManager", slots)),
    )
    return Size(
        parts,
        estimate=estimate,
        suspended=spec.at("job.state").text() == "suspended",
        batch=bool(spec.key("job")) and settings.get("execution.runtime-mode").text().upper() == "BATCH",
    )


def _task_managers(spec: Field, settings: Settings, slots: int) -> tuple[int, Estimate | None]:
    replicas, limit = (
        spec.at("taskManager.replicas").number(0),
        settings.get("slotmanager.number-of-slots.max"),
    )
    standalone = spec.key("mode").text() == "standalone"
    if spec.key("job"):
        asked = replicas * slots or spec.at("job.parallelism").number(0) or 1
        wanted = max(asked, _highest_parallelism(settings))
        if limit and not standalone:
            wanted = min(wanted, limit.number())
    elif standalone:
        return replicas or 1, None
    elif limit:
        wanted = limit.number()
    else:
        # A native session cluster starts task managers for whatever jobs it is sent.
        return replicas or 1, Estimate.SESSION_CLUSTER
    return -(-wanted // slots), None


def _highest_parallelism(settings: Settings) -> int:
    """What an override or the autoscaler can give one vertex."""

    def autoscaler(name: str) -> Field:
        return settings.get(f"job.autoscaler.{name}", f"kubernetes.operator.job.autoscaler.{name}")

    overrides = settings.get("pipeline.jobvertex-parallelism-overrides").text()
    highest = max(map(int, re.findall(r":\s*['\"]?([0-9]{1,9})", overrides)), default=0)
    scaling = autoscaler("scaling.enabled")
    if not autoscaler("enabled").flag() or (scaling and not scaling.flag()):
        return highest
    top = autoscaler("vertex.max-parallelism").number(AUTOSCALER_MAX_PARALLELISM)
    return max(highest, min(top, settings.get("pipeline.max-parallelism").number(top)))


def _pod(spec: Field, settings: Settings, role: str, default_cpus: int) -> Resources:
    common, own = (read_pod_spec(each.at("podTemplate.spec")) for each in (spec, spec.key(role)))
    pod = common.patched(own)
    if not settings.get("kubernetes.operator.pod-template.merge-arrays-by-name").flag():
        pod = replace(
            pod,
            containers=_by_position(common.containers, own.containers),
            init_containers=_by_position(common.init_containers, own.init_containers),
        )
    requests = _main_requests(spec.key(role), settings, role.lower(), default_cpus)
    return pod.patched(Pod((Container(MAIN, requests),))).requests()


def _by_position(common: tuple[Container, ...], own: tuple[Container, ...]) -> tuple[Container, ...]:
    pairs = zip_longest(common, own, fillvalue=Container())
    return tuple(replace(base.patched(patch), name=patch.name or base.name) for base, patch in pairs)


def _main_requests(own: Field, settings: Settings, role: str, default_cpus: int) -> Resources:
    # The newer `resources`, if it has anything, replaces `resource` altogether.
    newer = own.key("resources")
    requests = dict(read_resources(newer).effective)
    older = Field(None, f"{own.path}.resource") if requests else own.key("resource")
    if "cpu" not in requests:
        cpu = older.key("cpu") or settings.get(f"kubernetes.{role}.cpu.amount", f"kubernetes.{role}.cpu")
        requests["cpu"] = cpu.quantity("cpu") if cpu else default_cpus * 1000
    # The operator reads memory in Flink's units even under `resources`, where `2048m` looks like a quantity.
    memory = (
        newer.at("requests.memory")
        or newer.at("limits.memory")
        or older.key("memory")
        or settings.get(f"{role}.memory.process.size")
        or older.key("memory")
    )
    requests["memory"] = _memory(memory.required())
    if storage := older.key("ephemeralStorage"):
        requests["ephemeral-storage"] = storage.quantity("ephemeral-storage")
    return {**requests, **_devices(settings)} if role == "taskmanager" else requests


def _memory(amount: Field) -> int:
    """Flink's own units come first, so `2G` is 2Gi. What is not in those is read as a quantity."""
    if (found := parse_bytes(amount.text(), 1)) is not None:
        return found
    quantity = "".join(amount.text().split()).upper().removesuffix("B").replace("I", "i").replace("K", "k")
    return Field(quantity.replace("ki", "Ki"), amount.path).quantity("memory")


def _devices(settings: Settings) -> Resources:
    listed = settings.get("external-resources")
    is_list = isinstance(listed.value, list)
    found = {}
    for name in [each.text() for each in listed.elements()] if is_list else listed.text().split(";"):
        prefix = f"external-resource.{name.strip()}"
        if resource := settings.get(f"{prefix}.kubernetes.config-key").text():
            found[names.printable(resource)] = settings.get(f"{prefix}.amount").number(0)
    return found
