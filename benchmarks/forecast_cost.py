"""What foresight costs with 50,000 waiting in 1,000 queues. Run it as `python -m benchmarks.forecast_cost`.

The release loop here is the leader's own board and a SQLite transaction for each release, with no network
to wait for, so it feels any rival for the processor, Python's lock or the write lock more than a leader does.
"""

import itertools
import os
import random
import resource
import threading
import time
from statistics import fmean, median

import django

# For their data folder, which is made afresh and removed at exit.
os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.core.management import call_command  # noqa: E402
from django.db import transaction  # noqa: E402

from queues.core.board import Board  # noqa: E402
from queues.models import Queue, Workload  # noqa: E402
from queues.models.foresight import Forecaster, Prospect  # noqa: E402
from queues.services import forecaster  # noqa: E402
from queues.services.access import COMMAND_LINE  # noqa: E402
from queues.services.snapshot import Snapshot  # noqa: E402
from queues.services.what_if import what_if  # noqa: E402
from tests import rows  # noqa: E402

QUEUES, WAITING, CYCLES = 1000, 50_000, 3


def fill() -> None:
    draw = random.Random(1)
    call_command("migrate", verbosity=0)
    Queue.objects.bulk_create(Queue(name=f"q{n}", capacity={"cpu": "4"}) for n in range(QUEUES))
    for first in range(0, WAITING + 4 * QUEUES, QUEUES):
        state = "pending" if first < WAITING else "running"
        Workload.objects.bulk_create(
            rows.unsaved_workload(
                f"job-{first + n}", queue=f"q{n}", state=state, expected_runtime=draw.choice([600, 1800])
            )
            for n in range(QUEUES)
        )


def releases_per_second(board: Board, until: threading.Event) -> float:
    """Each job that is released ends at once and joins the line again."""
    began = time.monotonic()
    for count in itertools.count():
        if until.is_set():
            break
        board.charge(next(iter(board.charges)), None)
        if release := board.release(time.time()):
            with transaction.atomic():
                Workload.objects.filter(key=release.job.key).update(digest=count)
            board.put(release.job)
        # A leader, too, leaves the write lock free while it waits for Karmada.
        time.sleep(0.001)
    return count / (time.monotonic() - began)


def one_forecast(done: threading.Event) -> None:
    Forecaster.objects.all().delete()
    forecaster.refresh()
    while not Forecaster.load().fingerprint:
        time.sleep(2)
        forecaster.refresh()
    done.set()


def cycle(board: Board) -> tuple[float, float, float]:
    """The rate during a forecast against the rate before and after it; its seconds; and those of its rest."""

    def alone() -> float:
        threading.Timer(8, (done := threading.Event()).set).start()
        return releases_per_second(board, done)

    before, began = alone(), time.time()
    threading.Thread(target=one_forecast, args=[done := threading.Event()]).start()
    during = releases_per_second(board, done)
    seconds, rest = time.time() - began, Forecaster.load().not_before - time.time()
    return during / fmean([before, alone()]), seconds, rest


def main() -> None:
    fill()
    # The forecaster's own process must find the same database.
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    board = Snapshot().situation().board()
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for _ in range(CYCLES):
        ratio, seconds, rest = cycle(board)
        print(
            f"A forecast took {seconds:.0f} s and placed {Prospect.objects.count():,}, then rests {rest:.0f} s. "
            f"Release rate: {ratio:.2f} of usual meanwhile, {(ratio * seconds + rest) / (seconds + rest):.3f} overall."
        )
    print(
        f"Peak memory grew by {(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory) / 1024:.0f} MB."
    )
    took = []
    for _ in range(3):
        began = time.monotonic()
        what_if(actor=COMMAND_LINE, question={"queues": [{"name": "q5", "capacity": {"cpu": 20}}]})
        took.append(time.monotonic() - began)
    print(f"A what-if took {median(took):.1f} s.")


if __name__ == "__main__":
    main()
