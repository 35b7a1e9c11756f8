import pytest

from queues.core.admission.scope import Scope
from queues.core.objects import selectors

LABELS = {"team": "ml", "example.com/tier": "gold"}


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("", True),
        ("team=ml", True),
        ("team == ml , example.com/tier", True),
        ("team!=ml", False),
        ("zone!=east", True),
        ("team in (ops, ml),!legacy", True),
        ("team notin (ops,ml)", False),
        ("!team", False),
    ],
)
def test_a_selector_matches_as_kubectl_would_and_survives_the_registration(text, matches):
    selector = selectors.parse(text)

    assert selector.matches(LABELS) == matches
    assert selectors.read({"matchExpressions": selector.expressions()}) == selector


@pytest.mark.parametrize("text", ["team: ml", "team=a b", "team in ml", "=ml", "team in (a", "a='b'"])
def test_a_bad_selector_is_refused(text):
    with pytest.raises(ValueError, match="not a label selector"):
        selectors.parse(text)


@pytest.mark.parametrize("namespace", ["kube-system", "karmada-es-member1", "ours"])
def test_the_systems_namespaces_and_our_own_are_never_managed(namespace):
    assert not Scope(own_namespace="ours").covers(namespace, {})
    assert Scope(own_namespace="ours").covers("kubeflow", {})
