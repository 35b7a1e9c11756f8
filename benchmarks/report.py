"""The table of results."""

from collections import defaultdict
from statistics import median

from benchmarks.browsing import PAGES
from benchmarks.measures import Figures


class Results:
    """Figures by database and stage. Each is given as the median of its runs."""

    def __init__(self) -> None:
        self._runs: dict[tuple[str, str, str], list[float]] = defaultdict(list)

    def add(self, database: str, stage: str, figures: Figures) -> None:
        for name, value in figures.items():
            self._runs[database, stage, name].append(value)
        shown = (f"{name} {value:.4g}" for name, value in figures.items() if not name.startswith("page "))
        print(f"{database}, {stage}: {', '.join(shown)}", flush=True)

    def table(self, databases: list[str]) -> str:
        columns = [self._column(database) for database in databases]
        lines = [["Measure", "Must reach", *databases], ["---"] * (2 + len(databases))]
        lines += [
            [name, target, *(column[name, target] for column in columns)] for name, target in columns[0]
        ]
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

    def growth(self, database: str, stages: dict[str, int]) -> str:
        """How the main figures grow with the number waiting."""
        lines = [
            f"{database}: waiting, arrival to release (ms), slowest page (ms), memory (MiB), cold start (s)"
        ]
        for stage, waiting in stages.items():
            slowest = max(self._of(database, stage, f"page {page}") for page in PAGES)
            arrival, memory, cold = (
                self._of(database, stage, name) for name in ("arrival", "memory", "cold start")
            )
            lines.append(f"{waiting}, {arrival * 1000:.1f}, {slowest * 1000:.0f}, {memory:.0f}, {cold:.1f}")
        return "\n".join(lines)

    def _of(self, database: str, stage: str, name: str) -> float:
        return median(self._runs[database, stage, name])

    def _column(self, database: str) -> dict[tuple[str, str], str]:
        def large(name: str) -> float:
            return self._of(database, "large", name)

        def growth(name: str) -> float:
            return large(name) / self._of(database, "small", name)

        floor, gated, ungated = (self._of("floor", "drain", name) for name in ("floor", "gated", "ungated"))
        drain, small_arrival = self._of(database, "drain", "drain"), self._of(database, "small", "arrival")
        page = max(PAGES, key=lambda each: growth(f"page {each}"))
        churn, idle, writes = map(large, ("churn", "idle", "idle writes"))
        return {
            ("Draining 3,000 in 30 queues, to the floor", "0.6 or more"): _rates(drain, floor),
            ("Draining 30,000 in 1,000 queues, to 3,000", "0.8 or more"): _rates(large("long drain"), drain),
            ("The same, to the floor with 50,000 stored", ""): _rates(
                large("long drain"), large("large floor")
            ),
            ("Creation to release at 50,000, to one PATCH", "6 or less"): _times(
                large("arrival"), large("patch")
            ),
            ("Creation to release at 50,000, to 5,000", "2 or less"): _times(large("arrival"), small_arrival),
            ("A Job's end to the next release, to one PATCH", "6 or less"): _times(
                large("end"), large("patch")
            ),
            ("Cold start at 50,000, to a bare list", "4 or less"): _times(large("cold start"), large("list")),
            ("Creating a binding with the gate, to without", "1.5 or less"): _times(gated, ungated),
            (
                "Worker memory at 50,000",
                "400 MiB or less",
            ): f"{large('memory'):.0f} MiB (peak {large('peak memory'):.0f})",
            ("Memory after three waves of churn, to one", "flat"): f"{churn:.2f}",
            (
                "The page that grows most, 50,000 to 5,000",
                "2 or less",
            ): f"{growth(f'page {page}'):.2f} (`{page}`)",
            ("Idle at 50,000", "no write, under 2% of a core"): f"{writes:.0f} writes, {idle:.1%}",
            ("Draining with forecasts and 20 browsers, to without", "0.9 or more"): _rates(
                large("watched drain"), large("quiet drain")
            ),
        }


def _rates(rate: float, base: float) -> str:
    return f"{rate / base:.2f} ({rate:.0f}/s to {base:.0f}/s)"


def _times(seconds: float, base: float) -> str:
    scale, unit = (1, "s") if base > 1 else (1000, "ms")
    return f"{seconds / base:.2f} ({seconds * scale:.1f} to {base * scale:.1f} {unit})"
