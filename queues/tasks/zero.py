from queues.services.zero import idle_run, schedules_run, sleep_upkeep
from queues.tasks.periodic import each_tick, every

each_tick(schedules_run.run)
each_tick(idle_run.run)
each_tick(sleep_upkeep.notice_wakes)
every(3600, "queues.tasks.zero.prune_sleeps")(sleep_upkeep.prune)
