from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate

from queues.core.names import DEFAULT_QUEUE


class QueuesConfig(AppConfig):
    name = "queues"
    verbose_name = "Karmada Queues"

    def ready(self) -> None:
        post_migrate.connect(self._create_fixed_rows, sender=self)

    def _create_fixed_rows(self, using: str, **_: Any) -> None:
        for model in ("Federation", "FederationStatus", "Lease", "UsageProgress"):
            self.get_model(model)._default_manager.using(using).get_or_create(pk=1)
        self.get_model("Queue")._default_manager.using(using).get_or_create(name=DEFAULT_QUEUE)
