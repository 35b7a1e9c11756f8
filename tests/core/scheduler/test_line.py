"""A line gives the answers that a look at each of its jobs would."""

import random

import pytest

from queues.core.admission.reasons import PendingReason, Reason
from queues.core.quota import resources
from queues.core.quota.queues import Federation, Queue
from queues.core.scheduler import line as lines
from queues.core.scheduler.inputs import SchedulerInputs
from queues.core.scheduler.jobs import Job
from queues.core.scheduler.line import Entry, Line, Shape

SHAPE = Shape(("cpu", "memory"), (), (), is_elastic_growth=False)


def fits(vector, box):
    return all(amount <= limit for amount, limit in zip(vector, box, strict=True))


@pytest.mark.parametrize("seed", range(5))
def test_a_line_agrees_with_a_plain_list(monkeypatch, seed):
    monkeypatch.setattr(lines, "BLOCK", 2)
    draw, line, entries, told = random.Random(seed), Line(SHAPE), [], {}
    for step in range(400):
        if len(entries) > 1 and draw.random() < 0.4:
            line.remove(gone := entries.pop(draw.randrange(len(entries))))
            told.pop(gone.key)
        else:
            place, vector = ((draw.random(),), 0, f"j{step}", 0), (draw.randint(1, 9), draw.randint(1, 9))
            line.add(entry := Entry(*place, {}, {}, {}, line, vector))
            entries = sorted([*entries, entry], key=lines.place_of)
        box = draw.randint(0, 12), draw.randint(0, 12)

        def why(vector, box=box):
            return PendingReason(Reason.AWAITING_TURN if fits(vector, box) else Reason.QUEUE_FULL), None

        by_key = {each.key: each for each in entries}
        told.update((key, by_key[key].pending_reason) for key in line.explain(why))

        assert line.first(box) is next((each for each in entries if fits(each.vector, box)), None)
        assert (list(line), told) == (entries, {each.key: why(each.vector)[0] for each in entries})


def checks_for_one_release(monkeypatch, jobs, siblings):
    """How often a size is held against a room, when every job has a size of its own."""
    queues = [Queue("dept", capacity={"memory": 10**9}, guarantee={"memory": 10**8})]
    queues += [Queue(f"q{n}", parent="dept", capacity={"pods": 1}) for n in range(siblings)]
    sizes = [{"memory": 100 + n, "pods": 1} for n in range(jobs)]
    waiting = [
        Job(f"{q.name}-{n:04}", q.name, size, size) for q in queues[1:] for n, size in enumerate(sizes)
    ]
    scheduler = SchedulerInputs(queues, waiting, federation=Federation({"memory": 10**9})).scheduler()
    while scheduler.release(0):
        scheduler.explain(0)
    checks, plain_fits = [], resources.fits
    with monkeypatch.context() as patch:
        patch.setattr(resources, "fits", lambda *given: checks.append(given) or plain_fits(*given))
        scheduler.charge("q0-0000", None)
        assert scheduler.release(0).job.key == "q0-0001"
        scheduler.explain(0)
    return len(checks)


def test_a_release_looks_neither_at_each_size_nor_at_each_sibling(monkeypatch):
    few, many = (checks_for_one_release(monkeypatch, *each) for each in ((5, 2), (200, 20)))
    assert 0 < few == many
