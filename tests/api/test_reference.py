import re

from tests.api.support import Api


def test_the_page_needs_nothing_inline_and_nothing_from_elsewhere(api):
    reply = api.get("docs/")
    page = reply.content.decode()
    assert "unsafe" not in reply["Content-Security-Policy"]
    assert not re.search(r"<style|style=|<script(?![^>]* src=)", page)
    links = re.findall(r'(?:src|href|data-schema)="([^"]*)"', page)
    assert [link[0] for link in links] == ["/"] * 5
    assert [api.get(link).status_code for link in links] == [200] * 5


def test_a_stranger_is_sent_to_sign_in_and_back():
    assert Api().get("docs/")["Location"].endswith("/login/?next=/api/v1/docs/")


def test_the_index_links_to_every_list(api):
    links = api.read("")
    assert {"queues", "workloads", "federation", "events", "schema", "docs"} <= set(links)
    assert api.read(links["queues"])["count"] == 1
