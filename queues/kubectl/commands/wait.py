"""`wait`: block until workloads have been released, run, or end."""

from collections.abc import Sequence

import click

from queues.kubectl import options, polling, targets
from queues.kubectl.api import TIMEOUT, Json
from queues.kubectl.errors import Failure, TimedOut, plain, say
from queues.kubectl.session import Session
from queues.kubectl.targets import Target

CONDITIONS = ("released", "running", "finished", "succeeded")
LEAST_REQUEST_SECONDS = 5.0
NAMED_AT_MOST = 5


@click.command()
@options.targets
@click.option("--for", "condition", required=True, type=click.Choice(CONDITIONS, case_sensitive=False))
@click.option("--timeout", default="30s", type=options.Duration(), show_default=True, help="0 looks once.")
@click.option("--uid", help="Only the workload with this metadata.uid counts, even if it has been deleted.")
@options.selector
@click.option("--all", "everything", is_flag=True, help="Every workload of the namespace.")
@options.of_session
@options.with_session
def wait(
    session: Session,
    words: Sequence[str],
    condition: str,
    timeout: float,
    uid: str | None,
    selector: str,
    everything: bool,
) -> None:
    """Wait until workloads are released, run, end or succeed.

    A workload that is not listed yet is waited for. The status is 0 once all meet the condition, 1 as soon as
    one no longer can, and 3 when the time is up.

    \b
      kubectl queues wait job/train --for succeeded --timeout 2h
    """
    wanted = targets.chosen(words, selector, everything)
    if uid is not None and (not uid.strip() or len(wanted) > 1 or not wanted[0].name):
        raise click.UsageError("--uid takes a uid, and goes with the name of one workload.")
    session.api.timeout = min(max(timeout, LEAST_REQUEST_SECONDS), TIMEOUT)
    waiter = Waiter(session, wanted, condition, selector, (uid or "").strip())
    for unmet in polling.replies(waiter.look, timeout):
        if not unmet:
            return
    more = f"; and {len(unmet) - NAMED_AT_MOST} more" if len(unmet) > NAMED_AT_MOST else ""
    raise TimedOut(f"timed out waiting for {condition}: {'; '.join(unmet[:NAMED_AT_MOST])}{more}")


class Waiter:
    """Once it has seen a workload it follows that one by its uid, and not a later one of the same name."""

    def __init__(
        self, session: Session, wanted: list[Target], condition: str, selector: str, uid: str
    ) -> None:
        self._session, self._condition, self._selector, self._uid = session, condition, selector, uid
        # The uids that each target has found, with their names.
        self._followed: dict[Target, dict[str, str]] = {each: {} for each in wanted}
        self._met: set[str] = set()
        self._reported: dict[str, str] = {}

    def look(self) -> list[str]:
        """What is still waited for, in words."""
        unmet = []
        for target, followed in self._followed.items():
            if target.name and followed and self._met >= followed.keys():
                continue
            found = targets.find(self._session, target, selector=self._selector)
            present = {each["uid"]: each for each in found if self._uid in ("", each["uid"])}
            if present and not (target.name and followed):
                if target.name:
                    targets.only(target, list(present.values()))
                followed |= {uid: targets.name_of(each) for uid, each in present.items()}
            if self._uid and not followed and self._ending(self._uid):
                followed[self._uid] = str(target)
            for uid, name in followed.items():
                if uid not in self._met and (standing := self._judge(uid, name, present.get(uid))):
                    unmet.append(standing)
        absent = [target for target, followed in self._followed.items() if not followed]
        if len(absent) < len(self._followed):
            absent = [target for target in absent if target.name]
        return unmet + [targets.missing(self._session, target) for target in absent]

    def _judge(self, uid: str, name: str, workload: Json | None) -> str:
        """Where it stands, or "" once it has met the condition. Raises if it never can."""
        outcome = workload["outcome"] if workload else self._ending(uid)
        if outcome == "deleted":
            raise Failure(f"{name} was deleted before it finished")
        if outcome == "failed" and self._condition in ("running", "succeeded"):
            raise Failure(f"{name} failed")
        if outcome or (workload and _meets(workload, self._condition)):
            self._met.add(uid)
            click.echo(plain(f"{name} {outcome or self._condition}"))
            return ""
        if workload and workload["reason"] == "DependencyFailed":
            raise Failure(f"{name} is DependencyFailed: {workload['message']}")
        if not workload:
            return f"{name} is no longer listed"
        stage = f"{name} is {workload['state']}" + (f" as {workload['reason']}" if workload["reason"] else "")
        standing = stage + (f": {workload['message']}" if workload["message"] else "")
        if self._reported.get(uid) != stage:
            self._reported[uid] = stage
            say(standing)
        return standing

    def _ending(self, uid: str) -> str:
        """How history says that it ended. A Job's time to live may have deleted it between two looks."""
        events = self._session.api.get("events/", uid=uid, outcome="succeeded,failed,deleted", page_size=1)
        return next((str(event["outcome"]) for event in events["results"]), "")


def _meets(workload: Json, condition: str) -> bool:
    if condition == "released":
        return workload["state"] in ("released", "running")
    # A kind that does not report readiness counts as running once it is placed.
    return bool(condition == workload["state"] == "running" and workload["ready_replicas"] != 0)
