from typing import Any

from django.apps import AppConfig, apps
from django.core.management import call_command
from django.db.models.signals import post_migrate

from dashboard import sqlite_files, storage


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        if database := storage.sqlite_file():
            sqlite_files.mark_in_use(database)
        # Django sends post_migrate only for apps that have models, and this one has none.
        post_migrate.connect(self._create_cache_table, sender=apps.get_app_config("queues"))

    def _create_cache_table(self, using: str, **_: Any) -> None:
        call_command("createcachetable", database=using, verbosity=0)
