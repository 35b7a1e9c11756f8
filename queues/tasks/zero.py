from queues.services.zero import idle_run, schedules_run, sleep_upkeep
from queues.tasks.periodic import each_tick, every


@each_tick
def run_schedules() -> None:
    schedules_run.run()


@each_tick
def check_idle_rules() -> None:
    idle_run.run()


@each_tick
def notice_wakes() -> None:
    sleep_upkeep.notice_wakes()


@every(3600, "queues.tasks.zero.prune_sleeps")
def prune_sleeps() -> None:
    sleep_upkeep.prune()
