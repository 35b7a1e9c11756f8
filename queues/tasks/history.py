from django.utils import timezone

from queues.services.history import samples
from queues.tasks.periodic import every


# Twice a step, so that a late tick skips none. The second in a step does nothing.
@every(samples.STEP / 2, "queues.tasks.history.sample")
def sample() -> None:
    samples.sample(timezone.now())


@every(300, "queues.tasks.history.thin")
def thin() -> None:
    samples.thin(timezone.now())
