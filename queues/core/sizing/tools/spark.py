"""The Spark operator's SparkApplication. Its fields win over the same settings in `sparkConf`."""

import re
from dataclasses import replace

from queues.core import names
from queues.core.quota.resources import Resources
from queues.core.sizing.fields import Field
from queues.core.sizing.pods import Container, read_containers, read_pod_spec
from queues.core.sizing.size import Part, Size
from queues.core.sizing.tools.jvm import MIB, read_bytes

LEAST_OVERHEAD = 384 * MIB


def read(root: Field) -> Size:
    spec = root.key("spec").required()
    parts = (
        Part("driver", 1, _pod(spec, "driver")),
        Part("executor", _executors(spec), _pod(spec, "executor")),
    )
    return Size(parts, suspended=spec.key("suspend").flag())


def _setting(spec: Field, name: str) -> Field:
    return spec.key("sparkConf").key(f"spark.{name}")


def _executors(spec: Field) -> int:
    instances = spec.at("executor.instances") or _setting(spec, "executor.instances")
    if not (
        spec.at("dynamicAllocation.enabled").flag() or _setting(spec, "dynamicAllocation.enabled").flag()
    ):
        return instances.number(1)
    own = spec.at("dynamicAllocation.maxExecutors")
    most = own or _setting(spec, "dynamicAllocation.maxExecutors") or own
    return max(most.required("dynamic allocation has no upper limit; set one").number(), instances.number(0))


def _pod(spec: Field, role: str) -> Resources:
    own = spec.key(role)
    cores = (
        own.key("coreRequest")
        or _setting(spec, f"kubernetes.{role}.request.cores")
        or own.key("cores")
        or _setting(spec, f"{role}.cores")
    )
    requests = {"cpu": cores.quantity("cpu") if cores else 1000, "memory": _memory(spec, role)}
    pod = read_pod_spec(own.at("template.spec"))
    # Spark takes over the template's container of this name, or else its first one.
    named = (index for index, each in enumerate(pod.containers) if each.name == f"spark-kubernetes-{role}")
    containers = list(pod.containers) or [Container()]
    main = next(named, 0)
    containers[main] = containers[main].patched(Container(requests={**requests, **_gpus(spec, role)}))
    return replace(
        pod,
        containers=(*containers, *read_containers(own.key("sidecars"))),
        init_containers=(*pod.init_containers, *read_containers(own.key("initContainers"))),
    ).requests()


def _memory(spec: Field, role: str) -> int:
    """The heap and what Spark adds to it, rounded down to mebibytes as Spark does."""
    heap = read_bytes(spec.at(f"{role}.memory") or _setting(spec, f"{role}.memory"), MIB, 1024 * MIB)
    least = read_bytes(_setting(spec, f"{role}.minMemoryOverhead"), MIB, LEAST_OVERHEAD)
    overhead = spec.at(f"{role}.memoryOverhead") or _setting(spec, f"{role}.memoryOverhead")
    total = heap + read_bytes(overhead, MIB, max(int(heap * _overhead_factor(spec, role)), least))
    if role == "executor" and spec.key("type").text() == "Python":
        total += read_bytes(_setting(spec, "executor.pyspark.memory"), MIB)
    if role == "executor" and _setting(spec, "memory.offHeap.enabled").flag():
        total += read_bytes(_setting(spec, "memory.offHeap.size"), 1)
    return total // MIB * MIB


def _overhead_factor(spec: Field, role: str) -> float:
    factor = (
        _setting(spec, f"{role}.memoryOverheadFactor")
        or spec.key("memoryOverheadFactor")
        or _setting(spec, "kubernetes.memoryOverheadFactor")
    )
    text = factor.text("0.4" if spec.key("type").text() in ("Python", "R") else "0.1")
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]*)?|\.[0-9]+", text):
        factor.fail(f"{text[:40]!r} is not a factor such as 0.1")
    return float(text)


def _gpus(spec: Field, role: str) -> Resources:
    found = {}
    if vendor := _setting(spec, f"{role}.resource.gpu.vendor").text():
        found[names.printable(f"{vendor}/gpu")] = _setting(spec, f"{role}.resource.gpu.amount").number(0)
    if gpu := spec.at(f"{role}.gpu"):
        found[names.printable(gpu.key("name").required().text())] = gpu.key("quantity").number()
    return found
