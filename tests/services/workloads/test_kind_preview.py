from dataclasses import replace

import pytest

from queues.models import KindRule
from queues.services.workloads import kind_preview
from tests import rows
from tests.pages.reading import words
from tests.services.support import ADMIN

pytestmark = pytest.mark.django_db
WIDGET = "Widget.example.com"


def preview(kind, **values):
    return kind_preview.preview(actor=ADMIN, values={"kind": kind, **values})


@pytest.fixture
def karmada(plane, settings):
    settings.KQ = replace(settings.KQ, kubeconfig=str(plane.kubeconfig))


def test_no_counts_the_zeros_of_just_that_kind():
    rows.workload("parked", kind="Deployment", state="zero", flags="Parked")
    rows.workload("exposed", kind="Deployment", state="zero")
    rows.workload("running", kind="Deployment", state="running")
    rows.workload("namesake", kind="Deployment", api_version="apps.example.com/v1", state="zero")

    changes = preview("Deployment.apps", workload=False)

    assert (changes.unlisted, changes.unparked) == (2, 1)
    assert changes.effects == ["What has replicas is still queued and charged."]


def test_a_rule_that_repeats_what_is_shipped_changes_nothing():
    rows.workload(state="zero", flags="Parked")
    changes = preview("Job.batch", workload=True, ended_conditions=["Complete", "Failed"])
    assert (changes.warnings, changes.effects) == ([], [])


@pytest.mark.parametrize(("scalable", "unparked"), [(False, 1), (True, 0)])
def test_deleting_a_yes_unparks_only_what_no_other_test_would_find(scalable, unparked):
    rule = KindRule.objects.create(kind=WIDGET, workload=True)
    rows.workload(kind="Widget", state="zero", flags="Parked", evidence="rule", scalable=scalable)
    assert kind_preview.preview_deletion(actor=ADMIN, rule=rule).unparked == unparked


def test_adding_or_removing_an_ending_says_what_is_charged():
    rows.workload(kind="Widget", state="finished")
    assert (
        "1 workload would be judged by the new ending" in preview(WIDGET, ended_conditions="Done").effects[0]
    )
    KindRule.objects.create(kind=WIDGET, ended_conditions=["Done"])
    assert preview(WIDGET, ended_conditions=[]).effects == [
        "1 workload would count as services, which never end.",
        "1 workload that had finished may be charged again.",
    ]


def test_karmada_is_asked_which_kinds_it_serves(karmada):
    expected = {
        "Deployment.apps": True,
        "Pod": True,
        "Deployment": False,
        "Deploymnet.apps": False,
        WIDGET: False,
    }
    assert kind_preview.served(expected) == expected
    assert preview("Deployment", workload=True).warnings == [
        "Karmada serves no kind Deployment, so this rule matches nothing. Did you mean Deployment.apps?"
    ]


def test_a_rule_that_matches_nothing_is_saved_and_marked(karmada, client):
    client.force_login(rows.user(role="admin"))
    KindRule.objects.create(kind="Deployment.apps")

    listed = words(client.post("/zero/kinds/new/", {"kind": WIDGET}, follow=True))

    assert f"Karmada serves no kind {WIDGET}" in listed
    assert f"{WIDGET} custom matches nothing" in listed
    assert listed.count("custom matches nothing") == 1
