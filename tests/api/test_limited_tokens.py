"""A token can do what both its account and its own limits allow."""

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.test import Client
from django.urls import reverse

from queues.models import Access, Queue
from queues.models.tokens import Token
from queues.services import accounts
from tests import rows
from tests.api.support import client_for, client_with

ALL = {"default", "dept", "research", "batch"}
ADMIN, MANAGER = {"role": "admin"}, {"role": "manager", "queues": ["research"]}


@pytest.fixture(autouse=True)
def _queues(db):
    rows.queue("dept")
    rows.queue("research", parent="dept")
    rows.queue("batch")
    for name in ("research", "batch"):
        rows.workload(name, queue=name)


def powers(api):
    """The queues that it sees, those whose work it can hold, and whether it is an admin."""
    holds = {
        name
        for name in ("research", "batch")
        if api.post(f"workloads/team/{name}-job/hold/").status_code == 200
    }
    return set(api.column("queues/")), holds, api.patch("federation/", {}).status_code == 200


@pytest.mark.parametrize(
    ("account", "limits", "expected"),
    [
        (ADMIN, {"role": "admin"}, (ALL, {"research", "batch"}, True)),
        (ADMIN, {"role": "manager"}, (ALL, {"research", "batch"}, False)),
        (ADMIN, {"role": "viewer"}, (ALL, set(), False)),
        (ADMIN, {"queues": "dept"}, ({"dept", "research"}, {"research"}, False)),
        (ADMIN, {"role": "viewer", "queues": "batch"}, ({"batch"}, set(), False)),
        (MANAGER, {"queues": "research"}, ({"research"}, {"research"}, False)),
        (MANAGER, {"role": "viewer", "queues": "batch"}, ({"batch"}, set(), False)),
        ({**MANAGER, "limited": True}, {"role": "viewer"}, ({"research"}, set(), False)),
    ],
)
def test_what_a_limited_token_can_do(account, limits, expected):
    assert powers(client_for(rows.user(**account), **limits)) == expected


def test_it_loses_what_its_account_loses_and_gains_nothing_by_a_deleted_queue():
    api = client_for(rows.user(**ADMIN), role="manager", queues="research, batch")
    Access.objects.update(role="manager")
    Access.objects.get().queues.set([Queue.objects.get(name="batch")])
    assert powers(api) == ({"batch"}, {"batch"}, False)
    Access.objects.update(role="admin")
    Queue.objects.filter(name__in=["research", "batch"]).delete()
    assert api.column("queues/") == []


def test_the_metrics_keep_to_its_queues():
    scraped = client_for(rows.user(**ADMIN), queues="research").get("/metrics").content.decode()
    assert ('queue="research"' in scraped, 'queue="batch"' in scraped) == (True, False)


@pytest.mark.parametrize(
    ("account", "limits", "cause"),
    [
        ({}, {"role": "manager"}, "is a viewer"),
        (MANAGER, {"queues": "batch"}, "does not manage batch"),
        ({**MANAGER, "limited": True}, {"role": "viewer", "queues": "batch"}, "no queue named batch"),
        (ADMIN, {"role": "admin", "queues": "batch"}, "An admin sees every queue"),
        (ADMIN, {"queues": "reserch"}, "no queue named reserch"),
        (ADMIN, {"role": "boss"}, "A role is one of"),
        (ADMIN, {"lifetime": "90"}, "a unit"),
        (ADMIN, {"lifetime": "soon"}, "not a duration"),
    ],
)
def test_a_limit_that_would_not_give_what_it_says_is_refused(account, limits, cause):
    with pytest.raises(ValidationError, match=cause):
        client_for(rows.user(**account), **limits)


def test_the_command_gives_a_new_account_the_limits_and_leaves_an_old_one_alone():
    def token(name, **limits):
        return client_with(accounts.token_for_account(name, admin=False, **limits))

    assert powers(token("ci", role="manager", queues="batch")) == ({"batch"}, {"batch"}, False)
    assert powers(token("ci")) == ({"batch"}, {"batch"}, False)
    with pytest.raises(ValidationError, match="is a manager"):
        token("ci", role="admin")
    for limits in ({"role": "manager"}, {"queues": "reserch"}):
        with pytest.raises(ValidationError):
            token("other", **limits)
    assert User.objects.get().username == "ci"


def test_the_page_makes_shows_and_revokes_one():
    browser = Client()
    browser.force_login(rows.user(**ADMIN))
    page = browser.post(reverse("tokens"), {"name": "ci", "role": "viewer", "queues": "batch"}, follow=True)
    assert "viewer; only batch" in page.content.decode()
    api = client_with(page.context["secret"])
    assert powers(api) == ({"batch"}, set(), False)
    browser.post(reverse("tokens"), {"revoke": Token.objects.get().token_key})
    assert api.get("queues/").status_code == 401
