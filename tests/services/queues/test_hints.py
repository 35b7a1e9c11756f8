import pytest

from queues.services import fields
from queues.services.queues import hints


def said(typed):
    return " ".join(hints.of_amounts(fields.clean_one(fields.Capacity(), typed)))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("memory: 16", "16Gi"),
        ("memory: 2048", "2048Mi"),
        ("ephemeral-storage: 1000", "1000Gi"),
        ("cpu: 4Gi", "4"),
        ("cpu: 500M", "500m"),
        ("nvidia.com/gpu: 8Gi", "8"),
    ],
)
def test_a_missing_or_stray_unit_gets_a_hint(typed, meant):
    assert said(typed).endswith(f"Did you mean {meant}?")


def test_usual_amounts_get_none():
    assert said("cpu: 20000, memory: 16Gi, ephemeral-storage: 0, hugepages-2Mi: 2Mi, pods: 1M") == ""
