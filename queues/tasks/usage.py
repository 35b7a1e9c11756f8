from queues.services.usage import query, recent, summing
from queues.tasks.periodic import each_tick, every

every(60, "queues.tasks.usage.sum")(summing.catch_up)
each_tick(recent.refresh)


@every(3600, "queues.tasks.usage.prune")
def prune() -> None:
    summing.prune(query.now())
