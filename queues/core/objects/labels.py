"""A workload's own labels, kept as one string such as `team=ml,tier=a` so that equal sets share their memory."""

from collections.abc import Mapping

from queues.core import names

MOST = 64
# Kubernetes gives each Job its own values for these, and keeping them would cost memory for every one.
_OF_EACH_JOB = (
    "controller-uid",
    "job-name",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-name",
)


def is_kept(key: str) -> bool:
    return key not in _OF_EACH_JOB and not key.partition("/")[0].endswith(".karmada.io")


def to_text(labels: Mapping[str, str]) -> str:
    """No valid label has a comma or an equals sign."""
    kept = sorted(filter(is_kept, labels))[:MOST]
    return ",".join(names.printable(f"{key}={labels[key]}", 400) for key in kept)


def from_text(text: str) -> dict[str, str]:
    return dict(pair.partition("=")[::2] for pair in text.split(",") if pair)
