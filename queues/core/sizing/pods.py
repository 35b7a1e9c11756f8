"""What one pod requests, by the rule that Kubernetes' scheduler and ResourceQuota use."""

import sys
from dataclasses import dataclass, field, replace
from types import MappingProxyType

from queues.core import names
from queues.core.quota import resources
from queues.core.quota.resources import Resources
from queues.core.sizing.fields import Field


@dataclass(frozen=True, slots=True)
class Container:
    """Its amounts keep zeros, since a request of 0 stops the limit from standing in for it."""

    name: str = ""
    requests: Resources = field(default_factory=dict)
    limits: Resources = field(default_factory=dict)
    # An init container with `restartPolicy: Always`, which runs for as long as the pod does.
    sidecar: bool = False

    @property
    def effective(self) -> Resources:
        return {**self.limits, **self.requests}

    def patched(self, patch: "Container") -> "Container":
        requests, limits = {**self.requests, **patch.requests}, {**self.limits, **patch.limits}
        return Container(self.name, requests, limits, self.sidecar or patch.sidecar)


@dataclass(frozen=True, slots=True)
class Pod:
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    # The pod's own `resources`.
    pod_level: Container = field(default_factory=Container)
    overhead: Resources = field(default_factory=dict)

    def patched(self, patch: "Pod") -> "Pod":
        """As by a strategic merge patch, which matches containers by name and adds the rest."""
        return Pod(
            _merged(self.containers, patch.containers),
            _merged(self.init_containers, patch.init_containers),
            self.pod_level.patched(patch.pod_level),
            {**self.overhead, **patch.overhead},
        )

    def with_containers(self, *added: Container) -> "Pod":
        return replace(self, containers=(*self.containers, *added))

    def requests(self) -> Resources:
        sidecars: dict[str, int] = {}
        starting: Resources = {}
        for container in self.init_containers:
            # Each init container runs beside the sidecars that were started before it.
            starting = resources.larger(starting, resources.total((sidecars, container.effective)))
            if container.sidecar:
                resources.add_into(sidecars, container.effective)
        running = resources.total((sidecars, *(container.effective for container in self.containers)))
        total = resources.total(({**resources.larger(running, starting), **self._own()}, self.overhead))
        return MappingProxyType({**total, "pods": 1})

    def _own(self) -> Resources:
        """A pod-level limit stands in for the request only if no container asks, or if it is of huge pages."""
        asked = {name for each in (*self.containers, *self.init_containers) for name in each.effective}
        limits = {n: v for n, v in self.pod_level.limits.items() if n not in asked or _is_huge(n)}
        own = {**limits, **self.pod_level.requests}
        return {name: value for name, value in own.items() if name in ("cpu", "memory") or _is_huge(name)}


def _is_huge(resource: str) -> bool:
    return resource.startswith("hugepages-")


def _merged(base: tuple[Container, ...], patch: tuple[Container, ...]) -> tuple[Container, ...]:
    waiting = {each.name: each for each in patch}
    kept = [each.patched(waiting.pop(each.name)) if each.name in waiting else each for each in base]
    known = {each.name for each in base}
    return (*kept, *(each for each in patch if each.name not in known))


def read_amounts(amounts: Field) -> Resources:
    return {sys.intern(names.printable(n)): each.quantity(n) for n, each in amounts.entries().items()}


def read_resources(requirements: Field, name: str = "") -> Container:
    return Container(
        name, read_amounts(requirements.key("requests")), read_amounts(requirements.key("limits"))
    )


def read_container(container: Field) -> Container:
    read = read_resources(container.key("resources"), container.key("name").text())
    return replace(read, sidecar=True) if container.key("restartPolicy").text() == "Always" else read


def read_containers(listed: Field) -> tuple[Container, ...]:
    return tuple(map(read_container, listed.elements()))


def read_pod_spec(spec: Field) -> Pod:
    """It may be absent or partial, for tools that fill in the rest."""
    return Pod(
        read_containers(spec.key("containers")),
        read_containers(spec.key("initContainers")),
        read_resources(spec.key("resources")),
        read_amounts(spec.key("overhead")),
    )


def read_template(template: Field) -> Pod:
    """A complete pod template, or a pod's spec."""
    spec = template if template.required().key("containers") else template.key("spec")
    pod = read_pod_spec(spec)
    return pod if pod.containers else spec.key("containers").fail("there are no containers")
