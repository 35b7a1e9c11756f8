"""The sections `schedules` and `idle_rules`.

They name workloads and namespaces, which belong to Karmada and may be made after the file is applied. So one that
is missing gets a note where the API would refuse, and so does a check that Karmada or Prometheus does not answer.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from queues.models.zero import IdleRule, Schedule
from queues.services.access import Actor
from queues.services.errors import Conflict, Unavailable
from queues.services.queues.queue_file import FileError
from queues.services.queues.rerouting import counted
from queues.services.setup.section import Entry, Run, Section, Values
from queues.services.zero import idle, schedules, stranded, targets


class _Asking:
    """Puts checks to one server, and stops asking once it has failed to answer."""

    def __init__(self, run: Run, what: str) -> None:
        self._run, self._what, self._failed = run, what, False

    def check(self, ask: Callable[..., None], *arguments: Any) -> None:
        try:
            if not self._failed:
                ask(*arguments)
        except (Conflict, Unavailable) as error:
            self._failed = True
            self._run.tell([f"{self._what} were not checked. {error.__cause__ or error}"])


class _Sleeping(Section):
    kept = ("paused",)
    # The field that names what is put to sleep.
    target: str

    def names_workload(self, values: Values) -> bool:
        return True

    def prepare(self, run: Run, entries: list[Entry]) -> None:
        workloads = {}
        for entry in entries:
            if self.names_workload(entry.values):
                with self.refusing(entry):
                    workload = targets.lookup(run.actor, entry.values[self.target], self.target)
                if workload:
                    entry.values[self.target], workloads[workload.key] = workload.key, workload
                else:
                    missing = targets.missing(entry.values[self.target])
                    run.tell([f"{self.title(entry.values)}: It has nothing to act on yet. {missing}"])
        # Two ways to name one workload have just become the same.
        if problems := list(self.twins(entries)):
            raise FileError(*problems)
        karmada = _Asking(run, f"The methods of the {self.noun}s")
        for entry, row in self.pair(run.actor, entries):
            method = entry.values.get("method", self.defaults["method"])
            workload = workloads.get(entry.values[self.target]) if self.names_workload(entry.values) else None
            if workload and (not row or row.method != method):
                with self.refusing(entry):
                    karmada.check(targets.require_method, workload, method, self.target)

    def tell_of_sleepers(self, run: Run, row: Schedule | IdleRule) -> None:
        """Waking cannot be rolled back, so it is no part of applying a file."""
        if count := stranded.sleepers(run.actor, row).count():
            title = self.title(self.values_of(row))
            run.tell([f"{title}: It leaves {counted(count)} asleep, which the Zero replicas page can wake."])


class Schedules(_Sleeping):
    key, noun = "schedules", "schedule"
    example = "{scope: queue, target: research, sleep: Mon-Fri 20:00, wake: Mon-Fri 07:00}"
    shape, most, identity, target = schedules.ScheduleInput, schedules.MOST, ("scope", "target"), "target"
    read_only = ("id", "upcoming", "last_action", "last_at", "remaining", "asleep", "problem")

    def rows(self, actor: Actor) -> Iterable[Schedule]:
        return schedules.every(actor)

    def blank(self) -> Schedule:
        return Schedule()

    def names_workload(self, values: Values) -> bool:
        return bool(values["scope"] == Schedule.Scope.WORKLOAD)

    def queues_named(self, values: Values) -> dict[str, str]:
        return {"target": values["target"]} if values["scope"] == Schedule.Scope.QUEUE else {}

    def unique(self, values: Values) -> object:
        """One target can have several schedules, as for nights and for weekends."""
        return tuple((self.defaults | values).values())

    def pair(self, actor: Actor, entries: list[Entry]) -> list[tuple[Entry, Any]]:
        """A target's entries take the rows that have their times. The others take those that remain, in order."""
        free: dict[object, list[Schedule]] = defaultdict(list)
        for row in self.rows(actor):
            free[row.scope, row.target].append(row)
        paired: dict[int, Schedule] = {}
        for only_same in (True, False):
            for index, entry in enumerate(entries):
                rows = [] if index in paired else free[self.identify(entry.values)]
                fitting = (row for row in rows if not only_same or self._has_times(row, entry.values))
                if found := next(fitting, None):
                    rows.remove(found)
                    paired[index] = found
        return [(entry, paired.get(index)) for index, entry in enumerate(entries)]

    def _has_times(self, row: Schedule, values: Values) -> bool:
        zone = values.get("time_zone", self.defaults["time_zone"])
        return (row.sleep, row.wake, row.time_zone) == (values["sleep"], values["wake"], zone)

    def save(self, run: Run, values: Values, row: Schedule | None) -> None:
        scope, target = values["scope"], values["target"]
        if scope == Schedule.Scope.NAMESPACE and not schedules.is_managed(run.actor, target):
            run.tell([f"{self.title(values)}: It has nothing to act on yet. No such namespace is managed."])
        schedules.save(actor=run.actor, values=values, schedule=row, checked=scope != Schedule.Scope.QUEUE)

    def delete(self, run: Run, row: Schedule) -> None:
        self.tell_of_sleepers(run, row)
        schedules.delete(actor=run.actor, schedule=row)


class IdleRules(_Sleeping):
    key, noun = "idle_rules", "idle rule"
    example = "{workload: shop/web-deployment, query: sum(active_sessions)}"
    shape, most, identity, target = idle.IdleRuleInput, idle.MOST, ("workload",), "workload"
    read_only = ("id", "state", "value", "checked_at", "idle_since", "problem", "problem_at")

    def rows(self, actor: Actor) -> Iterable[IdleRule]:
        return idle.every(actor)

    def blank(self) -> IdleRule:
        return IdleRule()

    def prepare(self, run: Run, entries: list[Entry]) -> None:
        super().prepare(run, entries)
        prometheus = _Asking(run, "The queries of the idle rules")
        for entry, row in self.pair(run.actor, entries):
            if not row or row.query != entry.values["query"]:
                with self.refusing(entry):
                    prometheus.check(idle.try_query, run.actor, entry.values["query"])

    def save(self, run: Run, values: Values, row: IdleRule | None) -> None:
        idle.save(actor=run.actor, values=values, rule=row, checked=True)

    def delete(self, run: Run, row: IdleRule) -> None:
        self.tell_of_sleepers(run, row)
        idle.delete(actor=run.actor, rule=row)
