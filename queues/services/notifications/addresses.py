"""A destination's address: which are allowed, and how one is stored. No error repeats any part of one.

Apprise is imported on first use, as its plugins take 26 MB that most processes never need.
"""

import logging
from base64 import urlsafe_b64encode
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

if TYPE_CHECKING:
    from apprise import NotifyBase

# The schemes that are allowed. Each sends a message over the network and does nothing else, whereas others of
# Apprise's write to the system log, raise desktop alerts, print, or run a program on this machine.
SERVICES = {
    scheme: service
    for service, schemes in {
        "Slack": "slack",
        "Teams": "workflows workflow",
        "E-mail": "mailtos mailto",
        "Webhook": "jsons json forms form",
        "Discord": "discord",
        "Google Chat": "gchat",
        "Mattermost": "mmosts mmost",
        "Rocket.Chat": "rockets rocket",
        "Telegram": "tgram",
        "Webex": "wxteams webex",
        "Zulip": "zulip",
        "ntfy": "ntfys ntfy",
        "Gotify": "gotifys gotify",
        "PagerDuty": "pagerduty",
        "Opsgenie": "opsgenie",
        "Apprise API": "apprises apprise",
    }.items()
    for scheme in schemes.split()
}
# The services whose own https addresses are recognised. Any other https address is a plain webhook.
_PASTED = ("slack", "workflows", "discord", "gchat", "wxteams")
_REFUSED_OPTIONS = {
    **dict.fromkeys(
        ("template", "attach", "pgp", "pgpkey", "pgppub", "pgpprv", "wkd"), "it reads or fetches a file"
    ),
    **dict.fromkeys(
        ("retry", "wait", "optional", "cto", "rto"), "timeouts, retries and failures are handled here"
    ),
}

# Apprise logs parts of addresses. `transport` reads a failure's cause from those lines, and no handler gets them.
_apprise_log = logging.getLogger("apprise")
_apprise_log.propagate = False
_apprise_log.setLevel(logging.DEBUG)


class BadAddress(Exception):
    pass


def read(address: str) -> tuple[str, "NotifyBase"]:
    """The name of its service, and Apprise's sender for it. Nothing is contacted."""
    import apprise

    scheme = address.partition("://")[0].lower()
    if scheme not in (*SERVICES, "http", "https") or "://" not in address:
        listed = ", ".join(
            f"{each}://" for each in {name: s for s, name in reversed(SERVICES.items())}.values()
        )
        raise BadAddress(f"Give a webhook's https:// address, or one that starts with any of {listed}")
    try:
        parts = apprise.plugins.url_to_dict(address) if scheme in SERVICES else _pasted(address)
    except ValueError:
        parts = None
    for option, why in _REFUSED_OPTIONS.items():
        if parts and option in parts.get("qsd", ()):
            raise BadAddress(f"Leave out the option {option}: {why}.")
    asset = apprise.AppriseAsset(
        app_id="Karmada Queues",
        app_desc="Karmada Queues",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        image_path_mask=False,
        # A redirect turns a POST into a GET, which would succeed with nothing delivered.
        http_redirects=False,
    )
    if not (parts and (sender := apprise.Apprise.instantiate(parts, asset))):
        service = SERVICES.get(scheme, "Webhook")
        raise BadAddress(
            f"{service} cannot use this address: a host, token or recipient is missing or wrong."
        )
    return SERVICES[parts["schema"]], sender


def _pasted(address: str) -> dict[str, Any] | None:
    from apprise.plugins import N_MGR, url_to_dict

    for scheme in _PASTED:
        if found := N_MGR[scheme].parse_native_url(address):
            return dict(found)
    url = urlsplit(address)
    if not (found := url_to_dict(f"{url.scheme.replace('http', 'json')}://{url.netloc}")) or url.port == 0:
        return None
    # The path and the query are the receiver's, so Apprise must neither tidy them nor take them for its options.
    return {**found, "fullpath": url.path, "params": dict(parse_qsl(url.query, keep_blank_values=True))}


def seal(address: str) -> str:
    """Encrypted with the secret key, so that no backup or dump of the database holds it."""
    return _cipher().encrypt(address.encode()).decode()


def unseal(sealed: str) -> str:
    try:
        return _cipher().decrypt(sealed).decode()
    except InvalidToken:
        raise BadAddress(
            "Its address was saved under another KQ_SECRET_KEY. Give every process the same key, or enter it again."
        ) from None


def _cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("destinations", "address", algorithm="sha256").digest()))
