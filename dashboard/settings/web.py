"""The pages and the API."""

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "knox",
    "queues",
]
