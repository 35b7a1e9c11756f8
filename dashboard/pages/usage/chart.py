"""Hours over time as stacked bars, drawn on a canvas of 100 by 100 that the browser stretches."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

from django.utils.html import format_html_join

from dashboard.pages.usage import words
from queues.core.usage import periods
from queues.core.usage.periods import PERIODS
from queues.core.usage.records import DAY
from queues.services.access import Actor
from queues.services.usage.report import Report

# The stylesheet has a colour for each of so many, and one for all others together.
COLOURS = 6


class Chart(NamedTuple):
    period: str
    bars: str
    # The class and the name of each colour.
    legend: list[tuple[str, str]]
    peak: str
    first: str
    last: str


def draw(actor: Actor, report: Report, resource: str, now: int) -> Chart | None:
    query, length = report.query, report.end - report.start
    period = "hour" if length <= 3 * DAY else "day" if length <= 125 * DAY else "month"
    stack = next((name for name in query.group_by if name not in PERIODS), "queue")
    heights: dict[str, Counter[str]] = defaultdict(Counter)
    totals: Counter[str] = Counter()
    for row in Report(actor, replace(query, group_by=(period, stack), subtotals=False), now).rows:
        if hours := row.hours().get(resource):
            heights[row.keys[period]][words.key(stack, row.keys[stack])] += hours  # type: ignore[assignment]
            totals[words.key(stack, row.keys[stack])] += hours  # type: ignore[assignment]
    if not totals:
        return None
    largest = sorted(name for name, _ in totals.most_common(COLOURS))
    legend = [(f"colour-{number}", name) for number, name in enumerate(largest)]
    legend += [("colour-others", f"{len(totals) - COLOURS:,} more")] * (len(totals) > COLOURS)
    moments = [report.start, *periods.starts(period, report.start, report.end, query.zone)]
    slots = list(dict.fromkeys(periods.name(period, at, query.zone) for at in moments))
    peak, width = max(each.total() for each in heights.values()), 100 / max(len(slots), 7)
    bars = []
    for number, slot in enumerate(slots):
        own, top = heights[slot], 100.0
        rest = sum(hours for name, hours in own.items() if name not in largest)
        for (colour, name), hours in zip(legend, [*(own[name] for name in largest), rest], strict=False):
            if hours:
                top -= (height := 100 * hours / peak)
                box = (f"{each:.2f}" for each in ((number + 0.1) * width, top, 0.8 * width, height))
                bars.append((colour, *box, slot, name, words.hours(hours)))
    bar = '<rect class="{}" x="{}" y="{}" width="{}" height="{}"><title>{}, {}: {}</title></rect>'
    last = slots[-1] if len(slots) >= 7 else ""
    return Chart(period, format_html_join("", bar, bars), legend, words.hours(peak), slots[0], last)
