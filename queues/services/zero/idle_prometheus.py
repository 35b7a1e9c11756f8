"""Asking Prometheus for one number. No error names the address, which only admins may know."""

import math
import re
import ssl
import time
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

import orjson
import urllib3
from urllib3 import exceptions

from queues.config import Environment
from queues.core.names import printable

TIMEOUT = 5.0
MAX_REPLY = 256 * 1024

# The PromQL engine's remarks on a query, which Thanos and older Prometheus put among the warnings. The API has no
# code for them, so Thanos also knows them by this prefix. Any other warning is a store's, and means missing data.
_REMARK = re.compile(r"(remote query warning \(\S*\): )*PromQL (info|warning)")

# By OpenSSL's code. Its own words would name the address.
_CERTIFICATE_FAULTS = {
    10: "Prometheus's certificate has expired.",
    **dict.fromkeys((62, 64), "Prometheus's certificate is for another host than the one in its address."),
}

INTERVAL = timedelta(seconds=Environment().number("KQ_IDLE_CHECK_SECONDS", default=15, low=1, high=600))
LONGEST_GAP = 3 * INTERVAL + timedelta(seconds=15)
TOKEN_FILE = Environment().path("KQ_PROMETHEUS_TOKEN_FILE")
CA = Environment().path("KQ_PROMETHEUS_CA")


class NoReading(Exception):
    """The query gave no number."""


class BadQuery(NoReading):
    """The query will never give a number, as it is written."""


class NoAnswer(NoReading):
    """Prometheus did not judge the query at all."""


class PartialData(NoReading):
    """The number comes from only part of the data, so it may be too low."""

    def __init__(self, warning: object, value: float) -> None:
        super().__init__(f"Prometheus warns: {printable(warning, 300)}")
        self.value = value


def read(url: str, query: str) -> float:
    status, body = _post(url, query)
    try:
        answer = orjson.loads(body)
        if answer["status"] != "success":
            # Prometheus gives 400 for what it cannot parse, and 422 for what it cannot evaluate.
            kind = BadQuery if status in (400, 422) else NoAnswer
            raise kind(f"Prometheus says: {printable(answer['error'], 300)}")
        if missing := [each for each in answer.get("warnings") or () if not _REMARK.match(each)]:
            # An empty result is then the store's fault, so the advice for one would mislead.
            raise PartialData(missing[0], _number(answer["data"]) if answer["data"]["result"] else -math.inf)
        return _number(answer["data"])
    except (ValueError, LookupError, TypeError) as error:
        raise NoAnswer(f"The address did not answer as Prometheus does (HTTP {status}).") from error


def _number(data: Any) -> float:
    kind, result = data["resultType"], data["result"]
    if kind not in ("vector", "scalar"):
        raise BadQuery("The query must give one number, not a range or text. Try sum(rate(...[5m])).")
    if not result:
        raise NoReading("The query gave an empty result. If that means idle, end it with: or vector(0)")
    if kind == "vector" and len(result) > 1:
        raise BadQuery(f"The query gave {len(result)} series, and must give one. Put sum() around it.")
    if kind == "vector" and "value" not in result[0]:
        raise BadQuery("The query gave a histogram. Put histogram_count() around it.")
    value = float((result[0]["value"] if kind == "vector" else result)[1])
    if not math.isfinite(value):
        raise NoReading(
            f"The query gave {'NaN' if math.isnan(value) else 'infinity'}, as dividing by zero does."
        )
    return value


def _post(url: str, query: str) -> tuple[int, bytes]:
    deadline = time.monotonic() + TIMEOUT
    token, trust = _token(), _trust()
    try:
        with urllib3.PoolManager(ssl_context=trust) as pool:
            reply = pool.urlopen(
                "POST",
                f"{url}/api/v1/query",
                body=urlencode({"query": query, "timeout": TIMEOUT}),
                headers={"Content-Type": "application/x-www-form-urlencoded", **token},
                timeout=urllib3.Timeout(total=TIMEOUT),
                retries=False,
                redirect=False,
                preload_content=False,
            )
            with reply:
                if 300 <= reply.status < 400:
                    raise NoAnswer(f"The address redirects (HTTP {reply.status}), and that is not followed.")
                if reply.status in (401, 403):
                    what = "refused the token in" if token else "wants a token in the file named by"
                    raise NoAnswer(f"Prometheus {what} KQ_PROMETHEUS_TOKEN_FILE (HTTP {reply.status}).")
                return reply.status, b"".join(_chunks(reply, deadline))
    except (exceptions.HTTPError, ValueError) as error:
        raise NoAnswer(_failure(error)) from error


def _token() -> dict[str, str]:
    """The header that carries it. The file is read for each query, as tokens rotate."""
    if not TOKEN_FILE:
        return {}
    try:
        saved = TOKEN_FILE.read_bytes()
        # PowerShell writes UTF-16.
        text = saved.decode("utf-16" if saved.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig")
    except (OSError, ValueError) as error:
        raise NoAnswer("The file that KQ_PROMETHEUS_TOKEN_FILE names cannot be read.") from error
    if not (found := re.fullmatch(r"(?:Bearer +)?([!-~]+)", text.strip())):
        raise NoAnswer("The token in KQ_PROMETHEUS_TOKEN_FILE must be one line of plain text.")
    return {"Authorization": f"Bearer {found[1]}"}


def _trust() -> ssl.SSLContext | None:
    if not CA:
        return None
    context = urllib3.util.create_urllib3_context()
    try:
        context.load_verify_locations(CA)
    except OSError as error:
        raise NoAnswer("The file that KQ_PROMETHEUS_CA names cannot be read as PEM certificates.") from error
    return context


def _chunks(reply: urllib3.BaseHTTPResponse, deadline: float) -> Iterator[bytes]:
    size = 0
    while chunk := reply.read1(1 << 16, decode_content=False):
        if (size := size + len(chunk)) > MAX_REPLY:
            raise BadQuery(f"The reply is over {MAX_REPLY // 1024} KiB. The query must give one number.")
        if time.monotonic() > deadline:
            raise exceptions.TimeoutError
        yield chunk


def _failure(error: Exception) -> str:
    match error:
        case exceptions.NameResolutionError():
            return "Prometheus's host name was not found."
        case exceptions.NewConnectionError():
            return "Prometheus cannot be reached: the connection failed."
        case exceptions.TimeoutError():
            return f"Prometheus did not answer within {TIMEOUT:g} seconds."
        case exceptions.SSLError(args=[ssl.SSLCertVerificationError(verify_code=code)]):
            return _CERTIFICATE_FAULTS.get(code) or (
                "Prometheus's certificate is not signed by the CA in KQ_PROMETHEUS_CA."
                if CA
                else "Prometheus's certificate is not trusted. For a private CA, set KQ_PROMETHEUS_CA."
            )
        case exceptions.SSLError():
            return "TLS with Prometheus failed. Check that it serves https on that port."
    return "The connection to Prometheus broke."
