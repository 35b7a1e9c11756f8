"""Objects saved from a real Karmada, and its CRDs. They are kept beside the checkout, not in it."""

import json
from pathlib import Path

import pytest

KARMADA = Path(__file__).resolve().parents[2] / "shared" / "karmada"
RECORDED = KARMADA / "recorded"

needs_recordings = pytest.mark.skipif(
    not RECORDED.is_dir(), reason="Karmada's recordings are not in ../shared/karmada/recorded"
)


def recorded(name):
    return json.loads((RECORDED / f"{name}.json").read_text())


def names_in(folder):
    return {path.stem for path in (RECORDED / folder).glob("*.json")}
