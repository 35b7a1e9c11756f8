from typing import Any

from django.apps import AppConfig, apps
from django.core.management import call_command
from django.db.models.signals import post_migrate


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        # The signal is sent only for apps that have models.
        post_migrate.connect(self._create_cache_table, sender=apps.get_app_config("queues"))

    def _create_cache_table(self, using: str, **_: Any) -> None:
        call_command("createcachetable", database=using, verbosity=0)
