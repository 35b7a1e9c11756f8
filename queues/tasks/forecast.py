from queues.services.forecast import forecaster
from queues.tasks.periodic import each_tick

each_tick(forecaster.refresh)
