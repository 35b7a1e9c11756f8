"""The status of a job that has ended, and what Karmada would copy from the members to the template."""

from queues.karmada.client import Json
from queues.sandbox.objects import holds, now
from queues.sandbox.templates import DEPLOYMENT, JOB, PYTORCH_JOB, STATEFUL_SET, Kind

# The API server accepts Complete or Failed on a Job only together with the matching interim condition.
ANNOUNCED_BY = {"Complete": "SuccessCriteriaMet", "Failed": "FailureTarget"}
REASONS = {"Complete": "CompletionsReached", "Failed": "BackoffLimitExceeded"}


def ended(condition: str, pods: int) -> Json:
    """The status of a job that ends now. Conditions of other kinds, such as Succeeded, work too."""
    time = now()
    shared = {"status": "True", "reason": REASONS.get(condition, condition)}
    conditions = [
        {"type": kind, **shared, "lastProbeTime": time, "lastTransitionTime": time}
        for kind in filter(None, (ANNOUNCED_BY.get(condition), condition))
    ]
    result = {"failed": pods} if condition == "Failed" else {"succeeded": pods, "completionTime": time}
    return {"conditions": conditions, "startTime": time, **result}


def of_template(kind: Kind, template: Json, targets: dict[str, int], entries: dict[str, Json]) -> Json | None:
    """A change to the template's status, so that kubectl shows what runs. None if it needs none."""
    reports = [entry.get("status") or {} for entry in entries.values()]
    if kind == JOB:
        return _of_job(template, targets, reports)
    if kind == PYTORCH_JOB and reports and all(map(has_ended, reports)):
        return None if has_ended(template.get("status") or {}) else reports[0]
    if kind not in (DEPLOYMENT, STATEFUL_SET):
        return None
    fields = ("replicas", "readyReplicas", "availableReplicas", "updatedReplicas")
    wanted = {field: sum(report.get(field, 0) for report in reports) for field in fields}
    wanted["observedGeneration"] = template["metadata"]["generation"]
    return wanted if any(template["status"].get(field, 0) != n for field, n in wanted.items()) else None


def has_ended(status: Json) -> bool:
    return any(holds(status, condition) for condition in ("Complete", "Succeeded", "Failed"))


def _of_job(job: Json, targets: dict[str, int], reports: list[Json]) -> Json | None:
    if has_ended(job["status"]) or not reports or len(reports) < len(targets):
        return None
    if not all(map(has_ended, reports)):
        return None
    if any(holds(report, "Failed") for report in reports):
        status = ended("Failed", sum(targets.values()))
    else:
        status = ended("Complete", job["spec"].get("completions", sum(targets.values())))
    return status | {
        "startTime": min(each["startTime"] for each in (status, *reports) if "startTime" in each)
    }
