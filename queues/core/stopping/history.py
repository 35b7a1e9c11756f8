"""The stops and take-backs between two versions of a `Run`, in words."""

from collections.abc import Iterator
from typing import NamedTuple

from queues.core.objects.binding import Binding
from queues.core.objects.marks import StopCause, StopMethod
from queues.core.stopping.run import Run

HOW = {
    StopMethod.IN_PLACE: "in place",
    StopMethod.SUSPEND: "by its suspend field",
    StopMethod.REMOVE: "by removal from its clusters",
}


class Happening(NamedTuple):
    action: str
    text: str
    # For a preemption: the key and the queue of the workload that gets the room.
    for_workload: str = ""
    for_queue: str = ""


def between(before: Run, after: Run, binding: Binding) -> Iterator[Happening]:
    if (mark := binding.stopped) and before.stop_at != after.stop_at:
        keeps = f", down to {mark.keep}" if mark.keep else ""
        text = f"{HOW[mark.method]}{keeps}, as {mark.why}"
        if mark.cause is StopCause.PREEMPTED:
            yield Happening("preempted", text, after.preempted_by, after.preempted_for)
        else:
            yield Happening("stopped", text)
    if after.refused_at and before.refused_at != after.refused_at:
        yield Happening("stop undone", "it runs on, as the stop was refused or called off")
    if after.take_backs > before.take_backs:
        yield Happening("taken back", after.retry_why)
