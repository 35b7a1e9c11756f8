import pytest

from dashboard.doctor.karmada import too_old


def definition(*fields):
    root = {}
    for field in fields:
        schema = root
        for name in ("spec", *field.split(".")):
            schema = schema.setdefault("properties", {}).setdefault(name, {})
    return {"spec": {"versions": [{"name": "v1alpha2", "schema": {"openAPIV3Schema": root}}]}}


@pytest.mark.parametrize(
    ("fields", "policy_kinds", "level"),
    [
        pytest.param(["suspension.dispatching"], [], "FAILED", id="1.12"),
        pytest.param(["suspension.scheduling"], [], "FAILED", id="1.13"),
        pytest.param(["suspension.scheduling"], ["ClusterTaintPolicy"], "warning", id="1.14"),
        pytest.param(["suspension.scheduling", "components"], ["ClusterTaintPolicy"], None, id="1.15"),
    ],
)
def test_the_minor_version_is_told_from_the_crds(fields, policy_kinds, level):
    finding = too_old(definition(*fields), policy_kinds)

    assert (finding and finding.level) == level
