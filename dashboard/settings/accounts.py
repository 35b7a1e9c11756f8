"""Signing in: with a password, and with an OpenID Connect provider if one is named."""

from dashboard.accounts import groups
from queues.config import Environment
from queues.core.errors import UserError

_env = Environment()

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "overview"
# A provider's groups are read only at sign-in, so a withdrawn role can last this long in a browser.
SESSION_COOKIE_AGE = 3600 * _env.number("KQ_SESSION_HOURS", default=24, low=1, high=8760)
CSRF_FAILURE_VIEW = "dashboard.pages.errors.csrf_failure"

ACCOUNT_ADAPTER = "dashboard.accounts.adapters.Accounts"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_SIGNUP_FIELDS = ["username*", "password1*"]
ACCOUNT_RATE_LIMITS = {"login": "30/m/ip", "login_failed": "10/m/ip,5/5m/key"}

# Sign-in attempts are counted in this cache, which all web processes share. It is large, as a full
# cache drops entries and so would reset the counts.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "dashboard_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

SOCIALACCOUNT_ADAPTER = "dashboard.accounts.adapters.Provider"
# Sign-in starts from a link. After a form, the CSP's form-action would block the redirect to the provider.
SOCIALACCOUNT_LOGIN_ON_GET = True

OIDC_GROUPS_CLAIM = _env.text("KQ_OIDC_GROUPS_CLAIM", "groups")
OIDC_ROLES = groups.parse(_env.text("KQ_OIDC_ROLES"))
# How long after a sign-in through the provider that account's API tokens work. 0 is for ever.
OIDC_TOKEN_DAYS = _env.number("KQ_OIDC_TOKEN_DAYS", default=30, low=0, high=3650)

if _issuer := _env.text("KQ_OIDC_ISSUER"):
    if not _issuer.startswith(("https://", "http://")):
        raise UserError(f"KQ_OIDC_ISSUER is {_issuer!r}; expected an address such as https://id.example.com.")
    for _name in ("KQ_OIDC_CLIENT_ID", "KQ_OIDC_ROLES"):
        if not _env.text(_name):
            raise UserError(f"KQ_OIDC_ISSUER is set, so {_name} must be set too.")
    _app = {
        "provider_id": "oidc",
        "name": _env.text("KQ_OIDC_NAME", "single sign-on"),
        "client_id": _env.text("KQ_OIDC_CLIENT_ID"),
        "secret": _env.text("KQ_OIDC_CLIENT_SECRET"),
        "settings": {
            "server_url": _issuer.rstrip("/"),
            "oauth_pkce_enabled": True,
            "scope": list(dict.fromkeys(("openid", *(_env.words("KQ_OIDC_SCOPES") or ("profile", "email"))))),
        },
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_app]}}
