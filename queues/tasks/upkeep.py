from django.conf import settings

from queues.services import edits
from queues.services.history import pruning
from queues.tasks.periodic import every

every(settings.KQ.resync_seconds, "queues.tasks.upkeep.resync")(edits.request_resync)
every(3600, "queues.tasks.upkeep.prune")(pruning.prune)
