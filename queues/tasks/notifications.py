from queues.services.notifications import collecting, conditions, delivery
from queues.tasks.periodic import each_tick, every

each_tick(collecting.run)
# A service that hangs holds up one run, and so one of Celery's threads: the next ticks pass it by.
each_tick(delivery.run)
every(conditions.INTERVAL, "queues.tasks.notifications.conditions")(conditions.run)
