from django.utils import timezone

from queues.models.operations import Heartbeat
from queues.services import tally
from queues.tasks.periodic import every

PERIOD = 3


@every(PERIOD)
def beat() -> None:
    Heartbeat.objects.update_or_create(pk=1, defaults={"at": timezone.now()})


@every(30)
def store_tally() -> None:
    tally.store()
