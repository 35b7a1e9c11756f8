"""Two tenants' rows, with something for every page to show. All of one tenant's have "secret" in their names."""

from django.utils import timezone

from queues.models import Event, Hold, Lease
from queues.models.notifications import Destination
from queues.models.samples import Sample
from queues.models.zero import IdleRule, Schedule
from tests import rows, usage

PAGES = [
    "/",
    "/queues/",
    "/queues/mine/",
    "/workloads/",
    "/workloads/?state=pending&ordering=position",
    "/workloads/mine/job-job/",
    "/workloads/mine/idle-deployment/",
    "/what-if/?about=queue&name=mine&capacity=cpu:9",
    "/zero/",
    "/zero/schedules/",
    "/zero/idle-rules/",
    "/zero/kinds/",
    "/namespaces/",
    "/clusters/",
    "/clusters/shared/",
    "/pools/",
    "/pools/gpus/",
    "/policies/",
    "/policies/-/shared/",
    "/holds/",
    "/notifications/",
    "/events/",
    "/usage/",
    "/usage/?group_by=workload",
]


def tenant(name, text="words", number=None):
    rows.queue(name, capacity={"cpu": "1", "cpu@gpus": "1"}, namespaces=[name], pools=["gpus"])
    totals = {
        "used": {"cpu": "2", "cpu@gpus": "2"},
        "wanted": {"cpu": "1"},
        "counts": {"pending": 1, "running": 1, "zero": 1},
    }
    rows.queue_status(name, head=f"{name}/job-job", **totals)
    rows.namespace(name, peak={"cpu": "3"}, **totals)
    rows.policy(namespace=name, held_by_annotation=True, why=text)
    own = {"namespace": name, "queue": name}
    job = rows.workload("job", policy="-/shared", reason="RoomSaved", detail="secret/job-job", **own)
    rows.workload(text, binding="odd", reason="Gated", detail=text, policy=f"{name}/spread", **own)
    rows.workload("web", kind="Deployment", state="running", flags="Adopted", **own)
    idle = rows.workload("idle", kind="Deployment", state="zero", last_replicas=2, **own)
    times = {"sleep": "0 20 * * *", "wake": "0 7 * * *", "due": timezone.now(), "look_at": timezone.now()}
    Schedule.objects.create(pk=number, scope="workload", target=idle.key, **times)
    IdleRule.objects.create(pk=number, workload=idle.key, query=text)
    Destination.objects.create(pk=number, queue=name, name=text, events=["failed"], failures=1, problem=text)
    for scope, target in (("queue", name), ("workload", job.uid), ("policy", f"{name}/spread")):
        Hold.objects.create(scope=scope, target=target, who=name, why=text)
    Event.objects.create(action="released", queue=name, workload=job.key, text=text, waited=5)
    Event.objects.create(action="queue changed", who=name, queue=name, text=text)
    waits = {"releases": 1, "waited": 5, "longest_wait": 5}
    Sample.objects.create(queue=name, at=timezone.now(), span=30, used={"cpu": 1000}, pending=1, **waits)
    usage.interval(usage.now() - 1000, None, queue=name, namespace=name, workload=f"{name}/{text}")
    rows.cluster(f"member{Event.objects.count()}", labels={"items": text.replace("secret", "")})


def populate(text="words"):
    rows.pool("gpus", "!items")
    rows.policy("shared", namespace="-")
    placed = {"mine": {"cpu": 1000}, "secret": {"cpu": 7373_000}}
    rows.cluster("shared", placed=placed, taints=[[text, text, "NoSchedule"]])
    Hold.objects.create(scope="cluster", target="shared", who="admin", why=text)
    tenant("mine", text, number=9000)
    tenant("secret", "secret")
    Lease.objects.update(round=4242, served=["mine", "secret"])
    counts = {"pending": 7373, "NeverFits": 7373}
    rows.federation_status(
        used={"cpu": "7373", "cpu@gpus": "7373"}, counts=counts, synced_at=Lease.load().expires
    )
