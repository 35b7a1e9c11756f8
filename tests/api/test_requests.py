"""What holds for every endpoint: bodies, paging and the shape of errors."""

import pytest
from django.db import OperationalError

from queues.api.framework.parsing import MAX_BYTES
from queues.models import Queue, Workload, bulk
from tests import rows
from tests.api.support import detail, refusal


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"name": "a",}', "line 1 column"),
        (b'{"name": "\xff"}', "not JSON"),
        ('["a"]', "JSON object"),
        ("null", "JSON object"),
        ('{"name": "a", "name": "b"}', "'name' is given twice"),
        ('{"name": ' + "[" * 10 + "]" * 10 + "}", "at most 10 deep"),
        ("[" * 100_000, "at most 10 deep"),
        ('{"priority": ' + "9" * 5000 + "}", "number has too many digits"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_body_that_cannot_be_read_is_refused_with_its_cause(api, body, cause):
    assert cause in refusal(api.post("queues/", body), "body")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_saved_on_windows_is_read(api, encoding):
    assert api.post("queues/", '{\r\n"name": "a"\r\n}'.encode(encoding)).status_code == 201


def test_a_body_past_the_limit_is_refused(api):
    body = '{"name": "a"}'.ljust(MAX_BYTES)
    assert "at most 1048576 bytes" in detail(api.post("queues/", body + " "), 413)
    assert api.post("queues/", body).status_code == 201


def test_curls_default_content_type_gets_the_remedy(api):
    reply = api.post("queues/", '{"name": "a"}', "application/x-www-form-urlencoded")
    assert "Content-Type: application/json" in detail(reply, 415)


def test_a_body_in_chunks_is_not_taken_for_an_empty_one(api):
    reply = api.patch("queues/default/", headers={"Transfer-Encoding": "chunked"})
    assert "Content-Length" in detail(reply, 411)


def test_an_error_can_quote_any_text(api):
    assert list(api.post("queues/", '{"\\ud800": 1}').json()) == ["\ud800"]


def test_thousands_of_unknown_fields_get_a_short_answer(api):
    assert len(api.post("queues/", {f"field{n}": 0 for n in range(5000)}).json()) == 20


def test_too_many_parameters_are_refused(api):
    assert "too many" in refusal(api.get("queues/?" + "a=1&" * 2000), "query")


@pytest.mark.parametrize("path", ["nothing/", "queues/default/nothing/", "queues/a%00b/", "queues/a%0Ab/x"])
@pytest.mark.parametrize("method", ["get", "delete"])
def test_an_unknown_path_is_a_json_404(api, method, path):
    assert detail(getattr(api, method)(path), 404)


def test_a_missing_slash_gets_the_remedy_and_no_redirect_that_loses_the_body(api):
    assert "End the path with a slash" in detail(api.post("queues", {"name": "a"}), 404)


def test_a_method_that_a_route_lacks_is_named(api):
    assert "DELETE" in detail(api.delete("workloads/"), 405)


def test_a_browser_gets_json_too(api):
    assert api.get("queues/", headers={"Accept": "text/html"}).json()["count"] == 1


def test_a_failing_database_is_a_503(api, monkeypatch):
    def fail(*arguments, **options):
        raise OperationalError("database is locked")

    monkeypatch.setattr(bulk, "insert", fail)
    assert "database" in detail(api.post("queues/", {"name": "a"}), 503)


def test_following_next_gives_every_row_once(api):
    Workload.objects.bulk_create(rows.unsaved_workload(f"job{n:02}") for n in range(25))
    page, names = {"next": "workloads/?page_size=10&ordering=priority"}, []
    while page["next"]:
        page = api.read(page["next"])
        names += [row["name"] for row in page["results"]]
    assert (names, page["count"]) == ([f"job{n:02}" for n in range(25)], 25)
    assert "page=2" in page["previous"]


def test_a_page_has_100_rows_unless_asked_and_never_more_than_1000(api):
    Queue.objects.bulk_create(Queue(name=f"q{n}") for n in range(1000))
    assert [len(api.column("queues/", **query)) for query in ({}, {"page_size": 5000})] == [100, 1000]


@pytest.mark.parametrize("name", ["page", "page_size"])
@pytest.mark.parametrize("value", ["0", "-1", "two", "9" * 30])
def test_a_bad_page_is_refused(api, name, value):
    assert "whole number from 1" in refusal(api.get("queues/", {name: value}), name)


def test_a_page_past_the_end_says_so(api):
    assert detail(api.get("queues/?page=2"), 404) == "The list ends before page 2."
