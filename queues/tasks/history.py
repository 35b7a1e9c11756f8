from django.utils import timezone

from queues.services.history import samples
from queues.tasks.periodic import every


# Runs twice in each step, so that one late run leaves no gap. The second run in a step stores nothing.
@every(samples.STEP / 2, "queues.tasks.history.sample")
def sample() -> None:
    samples.sample(timezone.now())


@every(300, "queues.tasks.history.thin")
def thin() -> None:
    samples.thin(timezone.now())
