"""A queue's history as charts, drawn on a canvas of 100 by 100 that the browser stretches."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from django.utils.html import format_html_join

from dashboard.templatetags.console import duration, local, number
from queues.core.quota import pools, quantities, resources
from queues.core.quota.resources import Resources
from queues.models.samples import Sample
from queues.services.history.samples import Period

MAX_RESOURCES = 6
# A young history fills the width, down to this many steps.
FEWEST_STEPS = 6


class Chart(NamedTuple):
    title: str
    summary: str
    line: str
    area: str
    # The height of the capacity's line, and the strips that name a value under the pointer.
    limit: str
    strips: str


class Charts:
    def __init__(self, samples: Sequence[Sample], period: Period, now: datetime, capacity: Resources) -> None:
        self._samples, self._step, self._capacity = samples, period.step, capacity
        known = now - samples[0].at if samples else period.length
        length = min(period.length, max(known, timedelta(seconds=FEWEST_STEPS * period.step)))
        self.seconds, self._start = length.total_seconds(), now - length

    def all(self) -> list[Chart]:
        seen = {name for sample in self._samples for name in pools.plain(sample.used)} - {"pods"}
        names = resources.in_order(self._capacity or seen)[:MAX_RESOURCES]
        backlog = [(sample, sample.pending) for sample in self._samples]
        return [*map(self._use, names), self._chart("Backlog", backlog, number), self._waits()]

    def _use(self, name: str) -> Chart:
        values = [(sample, sample.used.get(name, 0)) for sample in self._samples]
        return self._chart(name, values, partial(quantities.to_words, name), self._capacity.get(name))

    def _waits(self) -> Chart:
        released = [sample for sample in self._samples if sample.releases]
        chart = self._chart(
            "Wait before release", [(s, round(s.waited / s.releases)) for s in released], duration
        )
        if not released:
            return chart._replace(summary="no releases")
        mean = sum(sample.waited for sample in released) / sum(sample.releases for sample in released)
        longest = max(sample.longest_wait for sample in released)
        return chart._replace(summary=f"mean {duration(mean)}, longest {duration(longest)}")

    def _chart(
        self,
        title: str,
        values: list[tuple[Sample, int]],
        words: Callable[[int], str],
        limit: int | None = None,
    ) -> Chart:
        peak = max((value for _, value in values), default=0)
        top = max(peak, limit or 0, 1) * 1.08
        width = 100 * self._step / self.seconds
        points = [(self._x(sample.at), round(100 - 100 * value / top, 1)) for sample, value in values]
        runs = _runs(points, gap=3.5 * width)
        paths = ["L".join(f"{x} {y}" for x, y in run) for run in runs]
        strips = (
            (f"{max(x - width / 2, 0):.1f}", f"{width:.1f}", words(value), local(sample.at, "%a %H:%M %Z"))
            for (x, _), (sample, value) in zip(points, values, strict=True)
        )
        return Chart(
            title,
            f"peak {words(peak)}" + ("" if limit is None else f" of {words(limit)}"),
            # "h0" gives a lone point a dot.
            "".join(f"M{path}h0" for path in paths),
            "".join(f"M{run[0][0]} 100L{path}V100Z" for run, path in zip(runs, paths, strict=True)),
            "" if limit is None else f"{100 - 100 * limit / top:.1f}",
            format_html_join("", '<rect x="{}" width="{}" height="100"><title>{}, {}</title></rect>', strips),
        )

    def _x(self, moment: datetime) -> float:
        return round(max(100 * (moment - self._start).total_seconds() / self.seconds, 0), 1)


def _runs(points: list[tuple[float, float]], gap: float) -> list[list[tuple[float, float]]]:
    """The line is broken where nothing was sampled."""
    runs: list[list[tuple[float, float]]] = []
    for point in points:
        if not runs or point[0] - runs[-1][-1][0] > gap:
            runs.append([])
        runs[-1].append(point)
    return runs
