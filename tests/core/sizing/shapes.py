"""Small builders of workloads' JSON, and a size in a form that is easy to compare."""

import pytest

from queues.core.quota import resources
from queues.core.sizing.fields import UnreadableSize
from queues.core.sizing.reading import read_size

GPU = "nvidia.com/gpu"


def container(cpu=None, *, name="main", limits=None, **requests):
    requests = {GPU if key == "gpu" else key: value for key, value in {"cpu": cpu, **requests}.items()}
    asked = {key: value for key, value in requests.items() if value is not None}
    return {"name": name, "resources": {"requests": asked, "limits": limits or {}}}


def template(cpu=None, **requests):
    return {"spec": {"containers": [container(cpu, **requests)]}}


def workload(of, **spec):
    kind, _, group = of.partition(".")
    metadata = {"namespace": "team", "name": "one"}
    return {"apiVersion": f"{group}/v1".lstrip("/"), "kind": kind, "metadata": metadata, "spec": spec}


def total(raw, *arguments, **options):
    return resources.to_text(read_size(raw, *arguments, **options).total())


def counts(raw, *arguments, **options):
    return {part.name: part.count for part in read_size(raw, *arguments, **options).parts}


def each(raw, **options):
    """What one pod of each part requests, apart from itself."""
    return {
        part.name: resources.to_text({name: n for name, n in part.requests.items() if name != "pods"})
        for part in read_size(raw, **options).parts
    }


def unreadable(raw, *arguments, **options):
    with pytest.raises(UnreadableSize) as caught:
        read_size(raw, *arguments, **options)
    return caught.value.field
