"""A page offers a user only what their role allows."""

from dataclasses import replace
from html.parser import HTMLParser
from urllib.parse import urldefrag, urljoin

import pytest
from django.db import transaction

from queues.models.zero import IdleRule
from tests.pages import world
from tests.pages.reading import form_values, source


class Offers(HTMLParser):
    """A page's links, and what each of its buttons would send with the form left as it is."""

    def __init__(self, address):
        super().__init__()
        self.address, self.links, self.forms, self.buttons = address, set(), {}, []
        self._form = self._select = None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        form = given.get("form", self._form)
        if tag == "a":
            self.links.add(urldefrag(urljoin(self.address, given["href"])).url)
        elif tag == "form":
            self._form = given.get("id", len(self.forms))
            self.forms[self._form] = (given.get("method", "get"), given.get("action", self.address), {})
        elif tag == "button" and form is not None:
            self.buttons.append((form, {given["name"]: given.get("value", "")} if "name" in given else {}))
        elif tag == "input" and self._form is not None and given.get("type") != "checkbox":
            self.forms[self._form][2][given["name"]] = given.get("value", "")
        elif tag == "select":
            self._select = given["name"]
        elif tag == "option" and self._form is not None and self._select:
            self.buttons.append((self._form, {self._select: given["value"]}))

    def handle_endtag(self, tag):
        self._form, self._select = (
            None if tag == "form" else self._form,
            None if tag == "select" else self._select,
        )

    def submissions(self):
        for form, own in self.buttons:
            method, action, values = self.forms[form]
            yield method, urljoin(self.address, action), values | own


def kind_of(address):
    """Lists link to themselves with every order and filter, and the Usage page with every period and grouping."""
    varies = "ordering=" in address or "state=" in address or address.startswith("/usage")
    return address.partition("?")[0] if varies else address


@pytest.mark.parametrize(("role", "limited"), [("manager", True), ("manager", False), ("viewer", True)])
def test_no_link_or_button_ends_in_403(sign_in, settings, tmp_path, role, limited):
    settings.KQ = replace(settings.KQ, kubeconfig=str(tmp_path / "missing"))
    world.populate()
    client = sign_in(role, queues=["mine"], limited=limited)
    waiting, seen, sent, refused = [(page, "") for page in world.PAGES], {"/api/v1/docs/"}, set(), []
    while waiting:
        address, origin = waiting.pop()
        if (kind := kind_of(address)) in seen:
            continue
        seen.add(kind)
        reply, offers = client.get(address), Offers(address)
        refused += [f"{origin} links to {address}"] * (reply.status_code == 403)
        offers.feed(source(reply))
        waiting += [(link, address) for link in offers.links if link.startswith("/")]
        for method, action, values in offers.submissions():
            values.pop("csrfmiddlewaretoken", None)
            if "logout" not in action and (request := f"{method} {action} {values}") not in sent:
                sent.add(request)
                with transaction.atomic():
                    refused += [request] * (getattr(client, method)(action, values).status_code == 403)
                    transaction.set_rollback(True)
    assert (refused, len(seen) > len(world.PAGES), len(sent) > 10) == ([], True, True)


def test_a_limited_manager_edits_an_idle_rule_but_is_not_offered_its_query(sign_in):
    world.populate()
    manager, page = sign_in("manager", queues=["mine"], limited=True), "/zero/idle-rules/9000/"
    assert manager.get(page).context["form"].fields["query"].disabled
    assert (
        manager.post(page, form_values(manager.get(page)) | {"query": "", "threshold": "5"}).status_code
        == 302
    )
    assert IdleRule.objects.values_list("query", "threshold").get(pk=9000) == ("words", 5)
