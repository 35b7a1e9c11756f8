"""Sending one message through Apprise. A failure is told in our own words, as Apprise's may quote the address."""

import logging
import re
from contextvars import ContextVar

from django.conf import settings

from queues.core.notices import Digest, Topic
from queues.services.notifications import addresses

TIMEOUT = 15.0

# By what Apprise logged. The first that matches is the cause.
_CAUSES = (
    (r"\berror=(3\d\d)\b", "The address redirects (HTTP {}), and that is not followed."),
    (r"\berror=(401|403)\b", "The service refused the credentials (HTTP {})."),
    (r"\berror=([45]\d\d)\b", "The service answered HTTP {}."),
    (r"CERTIFICATE_VERIFY_FAILED", "The service's certificate is not trusted."),
    (r"SSLError|\[SSL|STARTTLS", "TLS with the service failed. Check the scheme and the port."),
    (r"NameResolutionError|\[Errno -[235]\]", "The host name was not found."),
    (r"timed out", "The service did not answer in time."),
    (r"Exception: .*\(([45]\d\d), b['\"]", "The mail server refused it (SMTP {})."),
    (r"no Email recipients", "The address names no recipient. Add ?to= and one."),
    (r"(?i)connection error", "The service cannot be reached: the connection failed."),
)
_TONES = {Topic.FAILED: "failure", Topic.FINISHED: "success", Topic.RELEASED: "info"}

# urllib3 logs the whole URL of a request whose reply it cannot parse. Apprise's threads inherit this flag.
_is_sending: ContextVar[bool] = ContextVar("is_sending", default=False)
for _name in ("urllib3.connection", "urllib3.connectionpool"):
    logging.getLogger(_name).addFilter(lambda _: not _is_sending.get())


def send(sealed_address: str, queue: str, digest: Digest) -> str:
    """Returns why it was not delivered, or nothing if it was. An empty digest is sent as a test."""
    flag = _is_sending.set(True)
    try:
        return _send(addresses.unseal(sealed_address), queue, digest)
    except addresses.BadAddress as error:
        return str(error)
    except Exception as error:  # Its text, and so its traceback, may quote the address.
        return f"Sending raised {type(error).__name__}."
    finally:
        _is_sending.reset(flag)


def _send(address: str, queue: str, digest: Digest) -> str:
    import apprise
    from apprise.plugins.custom_json import NotifyJSON

    _, sender = addresses.read(address)
    site: str = settings.PUBLIC_URL
    if digest.total:
        title, tone = digest.title(queue), _TONES.get(Topic(digest.notices[0].event), "warning")
        # Apprise cuts what is too long, after it has added the title and escaped the text.
        body = digest.body(site, room=sender.body_maxlen * 3 // 4 - len(title))
    else:
        title, body, tone = f"{queue}: a test", f"Karmada Queues sends the news of {queue} here.", "info"
    if isinstance(sender, NotifyJSON):
        notices = [each._asdict() | {"url": each.link(site)} for each in digest.notices]
        sender.payload_extras |= {"queue": queue, "counts": digest.counts, "notices": notices}
    with apprise.Apprise(sender).notify(
        body, title, tone, body_format="text", timeout=TIMEOUT, log_level=logging.DEBUG
    ) as result:
        if result.timeout_count:
            return f"The service did not answer within {TIMEOUT:g} seconds."
        said = (e.message for e in result.logs() if e.level != "DEBUG" or "Exception: " in e.message)
        return "" if result else _cause("\n".join(said))


def _cause(logged: str) -> str:
    for pattern, words in _CAUSES:
        if found := re.search(pattern, logged):
            return words.format(*found.groups())
    return "The service did not take the message. Check the address."
