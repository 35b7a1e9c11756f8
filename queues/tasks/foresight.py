from queues.services import forecaster
from queues.tasks.periodic import every


@every(2)
def refresh_forecasts() -> None:
    forecaster.refresh()
