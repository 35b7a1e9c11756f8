"""Reading a page as its user would."""

import html
import re
from html.parser import HTMLParser

POLL = {"KQ-Stamp": "none", "HX-Request": "true"}


def source(response):
    return (b"".join(response.streaming_content) if response.streaming else response.content).decode()


def words(response):
    """The visible text, with single spaces."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source(response))).split())


class _Controls(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self._open = {}, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.values[given.get("name")] = given.get("value", "on" if "checked" in given else "")
        elif tag in ("textarea", "select"):
            self._open = (tag, given["name"])
        elif tag == "option" and "selected" in given:
            self.values[self._open[1]] = given.get("value")

    def handle_data(self, text):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] = text.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self._open = None


def form_values(response):
    """What a browser would send from the page's own forms, untouched."""
    controls = _Controls()
    controls.feed(source(response).partition('id="content"')[2])
    return controls.values


def errors(response):
    return {name: " ".join(messages) for name, messages in response.context["form"].errors.items()}


def limit_rows(response):
    """Each row of the editor that names a resource, as (resource, pool, guarantee, capacity)."""
    values = form_values(response)
    named = [
        key.removesuffix("resource") for key, value in values.items() if key.endswith("-resource") and value
    ]
    parts = ("resource", "pool", "guarantee", "capacity")
    return [tuple(values.get(row + part, "") for part in parts) for row in named]
