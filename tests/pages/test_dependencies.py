import pytest

from tests import rows
from tests.api.support import client_for
from tests.pages.reading import source, words


@pytest.fixture(autouse=True)
def pipeline():
    """`train` runs after a job of its own queue, one of another queue, and one that does not exist."""
    back = {"dependents": ["team/train-job"], "count": 1}
    rows.running("prepare", queue="research", dependencies=back)
    rows.running("fetch", queue="other", dependencies=back)
    after = [
        ["prepare", "unfinished", "team/prepare-job"],
        ["job/fetch", "unfinished", "team/fetch-job"],
        ["<b>label", "missing", ""],
    ]
    stored = {"after": after, "dependents": ["team/secret-job"], "count": 1}
    rows.workload(
        "train", queue="research", reason="AwaitingDependency", detail="prepare", dependencies=stored
    )
    rows.workload("secret", queue="other", reason="AwaitingDependency")


def test_pages_link_both_ways(admin):
    page = admin.get("/workloads/team/train-job/")
    assert "It runs after prepare Job running fetch Job running <b>label does not exist" in words(page)
    assert "These run after it secret Job awaiting dependency" in words(page)
    assert 'href="/workloads/team/prepare-job/"' in source(page)
    assert 'href="/workloads/team/train-job/"' in source(admin.get("/workloads/team/prepare-job/"))


def test_the_api_has_both_ways_and_a_limited_user_is_led_to_no_other_queue(sign_in):
    found = client_for(rows.user("ada")).read("workloads/team/train-job/")
    assert found["after"][1] == {"step": "job/fetch", "state": "unfinished", "workload": "team/fetch-job"}
    assert (found["dependents"], found["dependent_count"]) == (["team/secret-job"], 1)

    found = client_for(rows.user("lin", queues=["research"], limited=True)).read("workloads/team/train-job/")
    assert [step["workload"] for step in found["after"]] == ["team/prepare-job", "", ""]
    assert (found["dependents"], found["dependent_count"]) == ([], 0)
    page = source(sign_in("viewer", queues=["research"], limited=True).get("/workloads/team/train-job/"))
    assert ("prepare-job" in page, "fetch-job" in page, "secret" in page) == (True, False, False)
