"""The REST API, its tokens and its OpenAPI schema."""

from queues.config import Environment

_env = Environment()

# Whether the API also takes tenants' tokens for Karmada.
KUBERNETES_AUTH = _env.switch("KQ_KUBERNETES_AUTH", default=False)
KUBERNETES_AUDIENCE = _env.words("KQ_KUBERNETES_AUDIENCE")
KUBERNETES_CACHE_SECONDS = _env.number("KQ_KUBERNETES_CACHE_SECONDS", default=10, low=0, high=300)

API_APPS = [
    "rest_framework",
    "knox",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "queues.api",
]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "queues.api.framework.authentication.BearerToken",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["queues.api.framework.parsing.BodyParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "queues.api.framework.parsing.AlwaysJson",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "queues.api.framework.paging.Pages",
    "DEFAULT_SCHEMA_CLASS": "queues.api.framework.schema.Schema",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "queues.api.framework.errors.respond",
    # Escape non-ASCII text: an error may quote a lone surrogate from the request, which UTF-8 cannot encode.
    "UNICODE_JSON": False,
}

REST_KNOX = {"AUTH_HEADER_PREFIX": "Bearer", "TOKEN_TTL": None}
# Knox has a default for this, but a migration that refers to its model reads the setting itself.
KNOX_TOKEN_MODEL = "knox.AuthToken"

SPECTACULAR_SETTINGS = {
    "TITLE": "Karmada Queues",
    "DESCRIPTION": (
        "Send `Authorization: Bearer TOKEN`. `karmada-queues token NAME` prints a token. "
        "Quantities are Kubernetes quantity strings, and a cluster-scoped binding has the namespace `-`."
    ),
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": REST_FRAMEWORK["DEFAULT_PERMISSION_CLASSES"],
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
}
