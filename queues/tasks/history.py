from django.utils import timezone

from queues.services import history
from queues.tasks.periodic import every


# Twice a step, so that a late tick skips none. The second in a step does nothing.
@every(history.STEP / 2, "queues.tasks.history.sample")
def sample() -> None:
    history.sample(timezone.now())


@every(300, "queues.tasks.history.thin")
def thin() -> None:
    history.thin(timezone.now())
