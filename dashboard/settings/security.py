"""Allowed host names, HTTPS, and the content security policy."""

from urllib.parse import urlsplit

from queues.config import Environment
from queues.core.errors import UserError

_env = Environment()


def _origin(url: str) -> tuple[str, str]:
    """Returns the URL as a browser writes it in the Origin header, and its host for ALLOWED_HOSTS."""
    problem = (
        f"KQ_PUBLIC_URL is {url!r}; expected an address with no path, such as https://queues.example.com."
    )
    try:
        parts = urlsplit(url)
        usual_port = parts.port in (None, {"http": 80, "https": 443}.get(parts.scheme))
    except ValueError as error:
        raise UserError(problem) from error
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.query:
        raise UserError(problem)
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return f"{parts.scheme}://{host}{'' if usual_port else f':{parts.port}'}", host


ALLOWED_HOSTS = list(_env.words("KQ_ALLOWED_HOSTS") or ("localhost", "127.0.0.1", "[::1]"))

PUBLIC_URL = ""
if _url := _env.text("KQ_PUBLIC_URL"):
    PUBLIC_URL, _host = _origin(_url)
    ALLOWED_HOSTS.append(_host)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

_https = PUBLIC_URL.startswith("https://")
if _https:
    # TLS ends at a proxy, which says so in this header.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = PUBLIC_URL.removeprefix("https://")
    SECURE_HSTS_SECONDS = 365 * 86400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Behind a proxy, read the client's address from X-Forwarded-For, or all users share one sign-in limit.
ALLAUTH_TRUSTED_PROXY_COUNT = _env.number("KQ_TRUSTED_PROXIES", default=int(_https), low=0, high=10)

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}
