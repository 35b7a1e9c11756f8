"""The tables of results. A ratio is taken within each run, and the median is given with the range."""

import math
import time
from collections.abc import Callable, Iterable
from statistics import median
from typing import NamedTuple

from benchmarks.browsing import PAGES, SEARCHES
from benchmarks.load import Size
from benchmarks.measures import Figures


class Run(dict[str, float]):
    """One pass through every stage on one database. A key is a stage and a figure, such as "large drain"."""

    def __init__(self, title: str) -> None:
        print(title, flush=True)
        self._last = time.monotonic()

    def add(self, stage: str, figures: Figures) -> None:
        self.update({f"{stage} {name}": value for name, value in figures.items()})
        shown = (f"{name} {value:.4g}" for name, value in figures.items() if "/" not in name)
        began, self._last = self._last, time.monotonic()
        print(f"  {stage}, after {self._last - began:.0f} s: {', '.join(shown)}", flush=True)


Runs = dict[str, list[Run]]
Cell = Callable[[list[Run]], str]


class Target(NamedTuple):
    words: str
    is_met: Callable[[float], bool] = lambda _: True


def at_least(bound: float) -> Target:
    return Target(f"{bound} or more", lambda value: value >= bound)


def at_most(bound: float) -> Target:
    return Target(f"{bound} or less", lambda value: value <= bound)


NO_TARGET = Target("")
UNMEASURED = "not measured"
SCALES = {"/s": 1, " ms": 1000, " s": 1, " MiB": 1, "%": 100, "": 1}


def _figure(values: Iterable[float], target: Target, digits: int = 2) -> str:
    """In bold if it misses."""
    values = sorted(values)
    if not values:
        return UNMEASURED
    low, middle, high = (
        f"{each:.{digits}f}" if math.isfinite(each) else "never"
        for each in (values[0], median(values), values[-1])
    )
    mark = "" if target.is_met(median(values)) else "**"
    return f"{mark}{middle}{mark} ({f'{low} to {high}' if len(values) > 1 else 'one run'})"


def _all(runs: list[Run], key: str) -> list[float]:
    """Some figures are taken in the first run only."""
    return [run[key] for run in runs if key in run]


def _amount(runs: list[Run], key: str, unit: str) -> str:
    value = median(_all(runs, key)) * SCALES[unit]
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}"


def ratio(name: str, target: Target, ours: str, base: str, unit: str) -> tuple[str, str, Cell]:
    def cell(runs: list[Run]) -> str:
        if not (_all(runs, ours) and _all(runs, base)):
            return UNMEASURED
        sides = f"{_amount(runs, ours, unit)} against {_amount(runs, base, unit)}{unit}"
        return f"{_figure((run[ours] / run[base] for run in runs if ours in run and run[base]), target)}; {sides}"

    return name, target.words, cell


def plain(name: str, target: Target, key: str, unit: str, digits: int) -> tuple[str, str, Cell]:
    return (
        name,
        target.words,
        lambda runs: _figure((each * SCALES[unit] for each in _all(runs, key)), target, digits),
    )


def worst(name: str, target: Target, addresses: Iterable[str]) -> tuple[str, str, Cell]:
    def cell(runs: list[Run]) -> str:
        if not _all(runs, "large page /"):
            return UNMEASURED
        address = max(addresses, key=lambda each: median(_growth(runs, each)))
        return f"{_figure(_growth(runs, address), target)}; `{address}`"

    return name, target.words, cell


def _growth(runs: list[Run], address: str) -> list[float]:
    return [run[f"large page {address}"] / run[f"large lesser page {address}"] for run in runs]


ROWS = [
    ratio(
        "Draining 3,000 that all differ in size, to equal ones",
        at_least(0.8),
        "varied drain",
        "equal drain",
        "/s",
    ),
    ratio(
        "Draining 3,000 in the tree with pools, to flat queues",
        at_least(0.8),
        "tree drain",
        "flat drain",
        "/s",
    ),
    ratio("Draining 3,000 in the tree, to bare PATCHes", at_least(0.75), "tree drain", "tree floor", "/s"),
    ratio("The same in flat queues", at_least(0.75), "flat drain", "flat floor", "/s"),
    ratio(
        "Draining 3,000 in 30 flat queues, to Kueue v0.19.2", at_least(1.5), "flat drain", "kueue drain", "/s"
    ),
    ratio("Draining 30,000 in 1,000 queues, to 3,000", at_least(0.8), "large drain", "tree drain", "/s"),
    ratio(
        "An entitled job's creation to its victim's stop, with 10,000 running, to one PATCH",
        at_most(10),
        "preemption stop",
        "preemption patch",
        " ms",
    ),
    plain(
        "Positions and a whole what-if for 3,000 in one queue, in seconds", at_most(5), "varied both", " s", 1
    ),
    plain("Of that, the positions", NO_TARGET, "varied positions", " s", 1),
    plain("Of that, the what-if", NO_TARGET, "varied what-if", " s", 1),
    ratio("Creation to release at 50,000, to one PATCH", at_most(6), "large arrival", "large patch", " ms"),
    ratio("Creation to release at 50,000, to 5,000", at_most(2), "large arrival", "small arrival", " ms"),
    ratio("A Job's end to the next release, to one PATCH", at_most(6), "large end", "large patch", " ms"),
    ratio("Cold start at 50,000, to a bare list", at_most(4), "large cold start", "large list", " s"),
    ratio("Creating a binding with the gate, to without", at_most(1.5), "gate gated", "gate ungated", " ms"),
    ratio("The same with a bare webhook in its place", NO_TARGET, "gate bare", "gate ungated", " ms"),
    ratio("The gate, with Karmada's CRD", at_most(1.5), "checked gated", "checked ungated", " ms"),
    ratio("The bare webhook, with Karmada's CRD", NO_TARGET, "checked bare", "checked ungated", " ms"),
    plain(
        "Worker memory with 50,000 waiting, at its peak, in MiB", at_most(400), "large peak memory", " MiB", 0
    ),
    plain("The same once all have been released", at_most(400), "large drained memory", " MiB", 0),
    ratio(
        "Memory after three waves of churn, to one",
        at_most(1.05),
        "large last wave",
        "large first wave",
        " MiB",
    ),
    worst("The page or list that grows most, 50,000 to 5,000", at_most(2), PAGES),
    worst("The search that grows most", at_most(2), SEARCHES),
    plain(
        "The slowest /healthz among 20 what-ifs or 100 stalled clients, in seconds",
        at_most(1),
        "serving healthz",
        " s",
        2,
    ),
    plain("The slowest overview among the what-ifs", NO_TARGET, "serving page among what-ifs", " s", 2),
    plain("The slowest overview among the stalled clients", NO_TARGET, "serving page among stalls", " s", 2),
    plain(
        "The gate's memory under 2,000 idle connections, in MiB",
        at_most(100),
        "serving gate memory",
        " MiB",
        0,
    ),
    ratio("Applying 10,000 queues, to 1,000", at_most(15), "serving apply", "serving lesser apply", " s"),
    plain("The longest pause in releases meanwhile, in seconds", at_most(2), "serving pause", " s", 1),
    ratio(
        "A year's usage report over 1,000,000 intervals, to 100,000",
        at_most(2),
        "reading report",
        "reading lesser report",
        " ms",
    ),
    ratio(
        "/metrics with 1,000 queues, to 100", at_most(12), "reading metrics", "reading lesser metrics", " ms"
    ),
    plain("Idle at 50,000: writes to Karmada", at_most(0), "large idle writes", "", 0),
    plain("Of those, Events that give a place in line", NO_TARGET, "large idle events", "", 0),
    plain("Idle: the worker, in percent of a core", at_most(2), "large idle", "%", 1),
    plain("Idle: with beat, the gate and the web server", NO_TARGET, "large all idle", "%", 1),
    ratio(
        "Draining with forecasts and 20 browsers, to without",
        at_least(0.9),
        "large watched drain",
        "large quiet drain",
        "/s",
    ),
    plain("Seconds between a browser's polls meanwhile", at_most(5), "large watched pause", " s", 1),
    ratio(
        "Processor time for a release: the worker, to the floor's client",
        NO_TARGET,
        "tree worker cpu",
        "tree floor client cpu",
        " ms",
    ),
    ratio(
        "The same for the API server and etcd", NO_TARGET, "tree servers cpu", "tree floor servers cpu", " ms"
    ),
    ratio(
        "The same for all of ours: with forecasts and browsers, to without",
        NO_TARGET,
        "large watched product cpu",
        "large product cpu",
        " ms",
    ),
    plain("A forecast at 50,000, in processor seconds", NO_TARGET, "large forecast", " s", 1),
    plain("The jobs that it gives a position", NO_TARGET, "large positions", "", 0),
    plain("A what-if at 50,000, in seconds", NO_TARGET, "large what-if", " s", 1),
    plain("Pause when the watch breaks, at 50,000, in seconds", at_most(1), "stalls broken", " s", 2),
    plain("When it goes silent, until that is shown", at_most(20), "stalls silent", " s", 1),
    plain("When the leader is stopped, with a standby", at_most(3), "stalls stopped", " s", 1),
    plain("When it is killed, beyond the lease", at_most(3), "stalls killed", " s", 1),
    ratio(
        "Creation to release beside a dozen slow reads, to without",
        at_most(2),
        "stalls beside slow",
        "stalls usual",
        " ms",
    ),
    plain("The longest of those, in seconds", NO_TARGET, "stalls worst beside slow", " s", 2),
]


def table(runs: Runs) -> str:
    """The rows that were measured, and then the names of the others."""
    lines = [[name, target, *map(cell, runs.values())] for name, target, cell in ROWS]
    left_out = [line[0] for line in lines if set(line[2:]) == {UNMEASURED}]
    shown = _markdown(["Measure", "Must reach", *runs], (line for line in lines if line[0] not in left_out))
    return f"{shown}\n\nNot measured: {'; '.join(left_out)}." if left_out else shown


def pages(runs: Runs) -> str:
    rows = (
        ratio(f"`{address}`", at_most(2), f"large page {address}", f"large lesser page {address}", " ms")
        for address in (*PAGES, *SEARCHES)
    )
    return _markdown(
        ["50,000 to 5,000", *runs], ([name, *map(cell, runs.values())] for name, _, cell in rows)
    )


def growth(runs: Runs, sizes: dict[str, Size]) -> str:
    """How the main figures grow with the number waiting."""
    units = {"arrival": " ms", "memory": " MiB", "cold start": " s"}
    lines = (
        [database, f"{size.queues * (size.each - size.running - 1):,}"]
        + [_amount(each, f"{stage} {name}", unit) + unit for name, unit in units.items()]
        for database, each in runs.items()
        for stage, size in sizes.items()
        if _all(each, f"{stage} arrival")
    )
    return _markdown(["Database", "Waiting", "Creation to release", "Worker memory", "Cold start"], lines)


def _markdown(headings: list[str], lines: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, ["---"] * len(headings), *lines))
