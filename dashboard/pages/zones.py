"""The reader's time zone, which their browser names in a cookie.

Django's own current zone stays UTC, so that nothing that a service stores or sums depends on who is looking.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.http import HttpRequest

# static/js/zone.js sets it.
COOKIE = "kq_zone"

_zone: ContextVar[tzinfo] = ContextVar("zone", default=UTC)
# How `Hold.wording` gives a hold's end, in messages and events that are stored for every reader.
_HOLD_END = re.compile(r"(?<= until )(\d{4}-\d\d-\d\d \d\d:\d\d) UTC")


@contextmanager
def of_reader(request: HttpRequest) -> Iterator[None]:
    token = _zone.set(_named(request.COOKIES.get(COOKIE, "")))
    try:
        yield
    finally:
        _zone.reset(token)


def current() -> tzinfo:
    return _zone.get()


def local(moment: datetime) -> datetime:
    """A time at the very end of the calendar, which the reader's zone would push past it, stays as it is."""
    with suppress(OverflowError):
        return moment.astimezone(current())
    return moment


def with_local_ends(text: str) -> str:
    def reword(found: re.Match[str]) -> str:
        with suppress(ValueError):
            return f"{local(datetime.fromisoformat(f'{found[1]}Z')):%Y-%m-%d %H:%M %Z}"
        return found[0]

    return _HOLD_END.sub(reword, text)


def _named(name: str) -> tzinfo:
    if re.fullmatch(r"[A-Z][-+\w]{0,30}(/[-+\w]{1,30}){0,2}", name, re.ASCII):
        with suppress(ZoneInfoNotFoundError, OSError, ValueError):
            return ZoneInfo(name)
    return UTC
