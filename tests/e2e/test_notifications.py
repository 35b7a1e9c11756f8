"""From a job's end on a real API server, through beat, the broker and a Celery worker, to a webhook."""

from tests.e2e.stack import eventually
from tests.receivers import SECRET


def test_jobs_that_end_together_come_as_one_message(stack, tenant, hook):
    stack.queue("told", namespaces=[tenant.name])
    values = {"queue": "told", "name": "chat", "address": hook.address, "events": ["failed", "finished"]}
    path = f"destinations/{stack.api('POST', 'destinations/', values)['id']}/"
    good, bad = tenant.job("good"), tenant.job("bad")
    for job, outcome in ((good, "succeeded"), (bad, "failed")):
        tenant.runs(job)
        tenant.finish(job, condition="Failed" if job == bad else "Complete")
        tenant.shows(job, outcome=outcome)

    stack.start("beat")

    eventually(lambda: hook.messages)
    stack.shows(path, state="working", sent=1, unsent=0)
    assert [message["title"] for message in hook.messages] == ["told: 1 failed, 1 finished"]
    assert SECRET not in stack.logs() + stack.command("export").stdout
