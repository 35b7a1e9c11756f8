"""Checks that Karmada reports a Job's ready and terminating pods."""

from dashboard.doctor.finding import Finding, Level, ok, warning
from queues.karmada import job_readiness
from queues.karmada.client import ApiError, Client


def finding(client: Client) -> Finding:
    try:
        found = job_readiness.find(client)
    except ApiError as error:
        return Finding("readiness", Level.UNCHECKED, str(error))
    if found and not found.script:
        return Finding("readiness", Level.UNCHECKED, f"{found} reflects a Job's status, and cannot be read")
    if not (dropped := job_readiness.left_out(found.script if found else "")):
        return ok("readiness", f"{found} reflects a Job's ready and terminating pods")
    fields = " and ".join(f"status.{name}" for name in dropped)
    losses = ", and ".join(job_readiness.LOSSES[name] for name in dropped)
    return warning(
        "readiness",
        f"Karmada does not reflect {fields} of a Job, so {losses}",
        f"Copy {fields} in the statusReflection of {found}."
        if found and not found.ours
        else "Run `install` with --job-readiness (in the chart, jobReadiness).",
    )
