from queues.services.forecast import forecaster
from queues.tasks.periodic import each_tick


@each_tick
def refresh_forecasts() -> None:
    forecaster.refresh()
