"""What must hold on every page: privacy, escaping, and a fixed number of queries."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests import rows
from tests.pages import world
from tests.pages.reading import source, words

MARKUP = '"><img src=x>'
MOST_QUERIES = 36


@pytest.mark.parametrize("role", ["viewer", "manager"])
def test_a_limited_user_sees_nothing_of_other_queues(sign_in, role):
    world.populate()
    client = sign_in(role, queues=["mine"], limited=True)
    for page in [*world.PAGES, "/workloads.csv", "/workloads/?search=job", "/what-if/"]:
        reply = client.get(page)
        text = source(reply)
        assert reply.status_code == 200, page
        assert [word for word in ("secret", "7,373", ">7373", " 4242") if word in text] == [], page


def test_the_same_pages_do_show_other_queues_to_a_user_who_is_not_limited(sign_in):
    world.populate()
    client = sign_in("viewer")
    silent = [page for page in world.PAGES if "secret" not in source(client.get(page))]
    assert silent == ["/workloads/mine/idle-deployment/", "/zero/kinds/", "/pools/"]
    assert all(word in source(client.get("/")) for word in ("7,373", ">7373", " 4242"))


def test_a_limited_user_cannot_open_or_act_on_what_is_in_other_queues(sign_in):
    world.populate()
    client = sign_in("manager", queues=["mine"], limited=True)
    for page in ("/queues/{}/", "/queues/{}/edit/", "/workloads/{}/job-job/", "/policies/{}/spread/"):
        hidden, absent = (
            words(client.get(page.format(name))).replace(name, "") for name in ("secret", "absent")
        )
        assert hidden == absent
    assert client.get("/workloads/secret/job-job/binding/").status_code == 404
    assert client.get("/workloads/secret/job-job/size/").status_code == 404
    assert client.get("/what-if/?about=queue&name=secret").status_code == 403
    reply = client.post("/workloads/bulk/", {"action": "hold", "key": "secret/job-job"}, follow=True)
    assert "There is no such workload." in words(reply)


def test_markup_in_names_and_messages_stays_text(admin):
    world.populate(MARKUP)
    rows.workload("lost", queue=f"a/{MARKUP}", home="mine", reason="UnknownQueue", detail=MARKUP)
    pages = [*world.PAGES, "/workloads/mine/odd/", "/workloads/team/lost-job/", "/policies/mine/spread/"]
    pages += [
        f"{page}?search={MARKUP}&page={MARKUP}&state={MARKUP}&period={MARKUP}"
        for page in pages
        if "?" not in page
    ]
    for page in pages:
        reply = admin.get(page)
        assert (reply.status_code, "<img src=x" in source(reply)) == (200, False), page
    assert MARKUP in words(admin.get("/workloads/"))


@pytest.mark.parametrize("page", ["/queues/%00/", "/workloads/a/%00/", "/users/" + "9" * 30 + "/"])
def test_an_address_that_nothing_could_have_is_not_found(admin, page):
    assert admin.get(page).status_code == 404


@pytest.mark.parametrize("limited", [False, True])
def test_each_page_makes_as_many_queries_with_many_rows_as_with_few(sign_in, limited):
    def queries():
        counts = {}
        for page in world.PAGES + ["/users/"] * (not limited):
            with CaptureQueriesContext(connection) as captured:
                assert client.get(page).status_code == 200
            counts[page] = len(captured)
        return counts

    world.populate()
    names = [f"more{n}" for n in range(8)]
    client = sign_in("manager", queues=["mine", *names], limited=True) if limited else sign_in("admin")
    few = queries()
    for name in names:
        world.tenant(name)
        rows.user(name, role="manager", queues=[name])
        rows.workload(name, namespace="mine", queue="mine", policy="-/shared")
        rows.workload(f"{name}-running", namespace=name, queue="mine", state="running")
    assert queries() == few
    assert max(few.values()) <= MOST_QUERIES, few
