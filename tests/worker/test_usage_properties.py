"""Random histories with crashes, takeovers and replayed events: the sums are a plain integral of the charges."""

from bisect import bisect_right
from collections import Counter
from itertools import pairwise

import pytest

from queues.core.usage.records import milliseconds
from queues.models import Event, FederationStatus
from queues.models.usage import UsageEvent, UsageGap, UsageInterval, UsageProgress
from queues.services.access import COMMAND_LINE
from queues.services.queues import definitions
from queues.services.usage import counters, summing
from queues.worker.status.writer import HEARTBEAT
from tests import usage
from tests.services.support import ADMIN
from tests.worker.stepped_worker import add_queue
from tests.worker.test_state_machine import CAPACITY, FEDERATION, LIMITS, SHARING, History

SEEDS, STEPS = 4, 400


class Stopwatch:
    """Notes the scheduler's charges after each pass that knew Karmada's state, and when a leader was replaced."""

    def __init__(self, worker):
        self.times, self.charges, self.takeovers = [], [], []
        run_pass, new_term = worker.run_pass, worker.new_term

        def noting_pass():
            run_pass()
            workloads = worker.leader._workloads
            if workloads.is_open:
                self.times.append(worker.clock.seconds * 1000)
                charges = workloads.scheduler.charges.items()
                self.charges.append(
                    {(workloads[k].binding.uid, c.queue): c.amount["cpu"] for k, c in charges}
                )

        def noting_term():
            self.takeovers.append(len(self.times))
            new_term()

        worker.run_pass, worker.new_term = noting_pass, noting_term

    def around(self, moment):
        """Usage is kept to the millisecond, in which there can be several passes."""
        first, last = (bisect_right(self.times, moment + margin) for margin in (-0.5, 0.5))
        return self.charges[max(first - 1, 0) : last]

    def integral(self, gaps):
        """Core-seconds by queue, outside the gaps."""
        found = Counter()
        for (start, end), charges in zip(pairwise(self.times), self.charges, strict=False):
            length = end - start - sum(max(min(end, last) - max(start, first), 0) for first, last in gaps)
            for (_, queue), millicores in charges.items():
                found[queue] += millicores * length / 1e6
        return found


def recorded_in(start, end):
    found = Counter()
    for row in UsageInterval.objects.all():
        length = min(end if row.end is None else row.end, end) - max(row.start, start)
        found[row.binding_uid] += row.amount["cpu"] * max(length, 0)
    return found


def by_binding(charges):
    return Counter({uid: millicores for (uid, _), millicores in charges.items()})


@pytest.mark.parametrize("seed", range(SEEDS))
def test_nothing_is_lost_or_doubled(worker, karmada, members, seed):
    # So that the daily sums take over part of the way through.
    worker.clock.seconds += 1800 - worker.clock.seconds % 900 - 40
    add_queue("dept", namespaces=[])
    for name, cpu in CAPACITY.items():
        add_queue(name, cpu, **LIMITS[name], **SHARING[name])
    definitions.update_federation(actor=ADMIN, values={"capacity": {"cpu": FEDERATION}})
    watch, counted = Stopwatch(worker), []
    history = History(worker, members, seed, elastic=True)

    def replay_events():
        deliver = karmada.watch
        karmada.watch = lambda path, version, **_: deliver(path, max(int(version) - 40, 0))
        worker.watch()
        del karmada.watch

    def scrape():
        summing.catch_up()
        until = FederationStatus.load().usage_until
        counted.append(
            sum(each.sums.get("held:cpu", 0) for each in counters.totals(COMMAND_LINE, until).values())
        )

    history.steps |= {replay_events: 3, scrape: 2, history.wait: 6, worker.new_term: 1, worker.restart: 1}
    worker.settle()
    for _ in range(STEPS):
        history.step()
    history.calm_down()
    worker.settle(3)
    worker.clock.seconds += HEARTBEAT
    worker.run_pass()
    scrape()

    gaps = list(UsageGap.objects.values_list("start", "end"))
    found = usage.report("2020-01", "2999-01", subtotals="false", when=milliseconds(watch.times[-1] / 1000))
    held, estimated = (usage.column(found, name) for name in ("hours", "estimated_hours"))
    expected = watch.integral(gaps)
    assert watch.takeovers and UsageProgress.load().summed_until > watch.times[0] and expected.total() > 100
    assert {q: (held[q] - estimated[q]) * 3600 for q in expected} == pytest.approx(expected, abs=0.1)
    assert counted == sorted(counted) and counted[-1] == pytest.approx(found.total.sums["held:cpu"], abs=20)

    for start, end in gaps:
        # A gap begins at the last leader's last write, and the charges in it lie between those at its ends.
        passes = [at for at in watch.times if start + 1 < at < end - 1]
        # `start` is rounded to the millisecond, and the heartbeat counts from the end of that write.
        assert not passes or passes[-1] - start <= 1000 * HEARTBEAT + 2
        ends = [by_binding(charges) for moment in (start, end) for charges in watch.around(moment)]
        recorded = recorded_in(start, end)
        for uid in set(recorded).union(*ends):
            bounds = [each[uid] * (end - start) for each in ends]
            assert min(bounds) <= recorded[uid] <= max(bounds)
    jobs = Event.objects.filter(workload__endswith="-job")
    assert UsageEvent.objects.count() == found.total.waits.total() + sum(
        jobs.filter(action=action).count() for action in ("finished", "deleted", "preempted")
    )
    assert found.total.waits.total() == jobs.filter(action="released").values("uid", "at").distinct().count()
