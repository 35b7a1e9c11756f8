from queues.core.notices import Topic
from queues.services.notifications import collecting, conditions, delivery, destinations
from tests.services.support import ADMIN


def attach(server, queue="default", name="chat", **values):
    usual = {"queue": queue, "name": name, "address": server.address, "events": list(Topic)}
    return destinations.save(actor=ADMIN, values=usual | values)


def run_tasks():
    collecting.run()
    conditions.run()
    delivery.run()


def heard(hook):
    """Each notice so far, as its event and its workload or else its queue."""
    notices = (notice for message in hook.messages for notice in message["notices"])
    return [(notice["event"], notice["workload"] or notice["queue"]) for notice in notices]
