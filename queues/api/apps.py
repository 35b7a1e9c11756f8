from importlib import import_module

from django.apps import AppConfig


class ApiConfig(AppConfig):
    name = "queues.api"

    def ready(self) -> None:
        import_module("queues.models.tokens")
