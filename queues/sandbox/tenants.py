"""Three sample tenants, who keep the demo's queues busy, and the sample department beside them."""

import logging
import random
import threading
from collections.abc import Callable
from functools import partial
from typing import Self

from queues.core import names
from queues.karmada import paths
from queues.karmada.client import ApiError, Client, Json
from queues.sandbox import department, manifests, members, pipeline
from queues.sandbox.copies import NEVER_READY
from queues.sandbox.execution import RUNTIME
from queues.sandbox.objects import ensure
from queues.sandbox.statuses import has_ended
from queues.sandbox.templates import CONFIG_MAP, DEPLOYMENT, JOB, PYTORCH_JOB

log = logging.getLogger(__name__)

GPU = "nvidia.com/gpu"
EXPECTED_RUNTIME = "karmada-queues/expected-runtime"
# Labels the jobs that the demo keeps submitting, so that a visitor's own are neither counted nor deleted.
STREAM = "sandbox.karmada-queues/stream"


def _size(cpu: int, gpus: int = 0) -> dict[str, str]:
    return {"cpu": str(cpu), "memory": f"{cpu * 4}Gi"} | ({GPU: str(gpus)} if gpus else {})


POOLS = [{"name": model, "selector": f"gpu={model}"} for model in ("h100", "a100")]
# q1 takes H100s first, up to its ration of them, and then A100s.
_RATIONS = {f"{GPU}@h100": "4", f"{GPU}@a100": "4"}
# Room is saved for a large job after a minute, not the usual ten, so that a visitor sees it happen.
QUEUES: list[Json] = [
    {
        "name": name,
        "priority": priority,
        "capacity": capacity,
        "namespaces": [namespace],
        "backfill_seconds": 60,
        **limits,
    }
    for name, priority, capacity, namespace, limits in (
        (
            "q1",
            100,
            _size(24, gpus=8) | _RATIONS,
            "research",
            {"max_runtime_seconds": 3600, "pools": ["h100", "a100"]},
        ),
        ("q2", 80, _size(20), "analytics", {}),
        ("q3", 20, _size(16, gpus=2), "batch", {"start_timeout_seconds": 20}),
    )
]
FEDERATION_CAPACITY = _size(50, gpus=14)
MEMBERS = {
    "member1": ({"region": "east", "gpu": "h100"}, _size(56, gpus=12)),
    "member2": ({"region": "west", "gpu": "a100"}, _size(32, gpus=6)),
    "member3": ({"region": "west"}, _size(24)),
}

# By namespace: a name, the most pods, and the size of each. Every one fits beside its queue's services.
JOBS = {
    "research": [
        ("train", 4, _size(2, gpus=1)),
        ("evaluate", 1, _size(2, gpus=1)),
        ("tokenize", 3, _size(2)),
    ],
    "analytics": [("report", 2, _size(1)), ("etl", 3, _size(2)), ("rollup", 4, _size(1))],
    "batch": [("transcode", 4, _size(1)), ("render", 2, _size(2, gpus=1)), ("archive", 2, _size(2))],
}
SERVICES = [
    ("research", manifests.deployment("notebooks", 2, _size(1))),
    ("research", manifests.deployment("model-preview", 0, _size(2, gpus=1))),
    ("analytics", manifests.deployment("query-cache", 3, _size(2))),
    ("analytics", manifests.deployment("query-api", 4, _size(1))),
    ("batch", manifests.deployment("uploader", 2, _size(1))),
    ("batch", manifests.deployment("maintenance-page", 0, None)),
]
# Three small services, to be put to sleep by a person, by a schedule and by an idle rule.
BY_HAND, BY_SCHEDULE, BY_IDLE_RULE = (
    ("research", "tensorboard"),
    ("analytics", "staging"),
    ("batch", "thumbnails"),
)
SERVICES += [
    (namespace, manifests.deployment(name, 2, {"cpu": "250m", "memory": "512Mi"}))
    for namespace, name in (BY_HAND, BY_SCHEDULE, BY_IDLE_RULE)
]
# The idle rule's query. No pod runs, so it fakes traffic for one minute in every five.
TRAFFIC = "vector(12 * (time() % 300 < bool 60))"
# It goes to zero before the gate is registered, so Karmada removes it from the members.
RETIRED = ("analytics", "legacy-export")
STUCK_JOBS = [
    ("research", manifests.job("pretrain-large", 12, _size(1, gpus=1))),
    ("batch", manifests.job("reindex", 2, _size(1), labels={names.QUEUE: "overnight"})),
    ("batch", manifests.job("migrate", 4, _size(2), suspend=True)),
    # It takes both of q3's GPUs and never starts, so it gives them back at the queue's start timeout.
    ("batch", manifests.job("bad-image", 2, _size(1, gpus=1), annotations={NEVER_READY: "true"})),
]
# 16 replicas would fit q2, but not beside query-cache. So the scale-up stays held, and saves no room.
HELD_SCALE_UP = 16
# Likewise, query-cache at these requests would fit q2, but not beside query-api.
HELD_EDIT = manifests.deployment("query-cache", 3, _size(6))

# Karmada reports no size for it. It is submitted again each time that it ends.
TRAINING = manifests.pytorch_job(
    "finetune", 2, _size(2, gpus=1), annotations={RUNTIME: "40", EXPECTED_RUNTIME: "40s"}
)
# Without this policy, every member would run the whole of it.
TRAINING_POLICY: Json = {
    "apiVersion": paths.POLICY_API,
    "kind": "PropagationPolicy",
    "metadata": {"name": "training"},
    "spec": {
        "resourceSelectors": [{"apiVersion": PYTORCH_JOB.api_version, "kind": PYTORCH_JOB.name}],
        "placement": {"clusterAffinity": {"clusterNames": ["member1"]}},
    },
}

BACKLOG = (5, 8)
# With no gate registered no job waits, so a limit on waiting jobs alone would let jobs pile up.
MOST_UNFINISHED = 20
FINISHED_KEPT = 4
TICKS_BEFORE_ZERO = 20


def populate(client: Client) -> None:
    for name, (labels, size) in MEMBERS.items():
        members.join(client, name, allocatable=size | {"pods": "330"}, labels=labels)
    for namespace in JOBS:
        ensure(client, paths.NAMESPACES, {"metadata": {"name": namespace}})


def scale_retired(client: Client, replicas: int) -> None:
    namespace, name = RETIRED
    ensure(client, DEPLOYMENT.collection(namespace), manifests.deployment(name, replicas, _size(1)))
    client.patch(DEPLOYMENT.path(namespace, name), {"spec": {"replicas": replicas}})


class Tenants:
    """Acts once every `interval` seconds. Call `populate` first."""

    def __init__(self, client: Client, *, seed: int = 1, interval: float = 2.0) -> None:
        self._client, self._interval = client, interval
        self._random = random.Random(seed)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sample tenants", daemon=True)
        self._department = department.Department(client)
        self._submitted = 0
        self._scaled_up = False
        self._uploader_ticks = 0

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        for namespace, service in SERVICES:
            ensure(self._client, DEPLOYMENT.collection(namespace), service)
        for namespace, job in STUCK_JOBS:
            ensure(self._client, JOB.collection(namespace), job)
        settings = manifests.config_map("query-settings", {"timeout": "30s"})
        ensure(self._client, CONFIG_MAP.collection("analytics"), settings)
        ensure(
            self._client,
            paths.collection(paths.POLICY_API, "propagationpolicies", "research"),
            TRAINING_POLICY,
        )
        self._department.start()
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        steps: list[Callable[[], None]] = [self._outgrow_q2, self._scale_to_zero]
        steps += [partial(self._tend, namespace) for namespace in JOBS] + [self._train, self._department.act]
        steps += [partial(pipeline.tend, self._client)]
        # The first pause lets the services reach their queues ahead of the jobs.
        while not self._stopped.wait(self._interval):
            for step in steps:
                try:
                    step()
                except ApiError as error:
                    log.info("A sample tenant will try again: %s", error)

    def _outgrow_q2(self) -> None:
        if not self._scaled_up and all(
            self._runs("analytics", name) for name in ("query-api", "query-cache")
        ):
            self._scale("analytics", "query-api", HELD_SCALE_UP)
            self._client.patch(DEPLOYMENT.path("analytics", "query-cache"), HELD_EDIT)
            self._scaled_up = True

    def _scale_to_zero(self) -> None:
        if self._uploader_ticks <= TICKS_BEFORE_ZERO and self._runs("batch", "uploader"):
            if self._uploader_ticks == TICKS_BEFORE_ZERO:
                self._scale("batch", "uploader", 0)
            self._uploader_ticks += 1

    def _train(self) -> None:
        path = PYTORCH_JOB.path("research", TRAINING["metadata"]["name"])
        if (job := self._client.find(path)) is None:
            self._client.create(PYTORCH_JOB.collection("research"), TRAINING)
        elif has_ended(job.get("status") or {}):
            self._client.delete(path)

    def _runs(self, namespace: str, name: str) -> bool:
        service = self._client.find(DEPLOYMENT.path(namespace, name))
        return bool(service and service["status"].get("readyReplicas"))

    def _scale(self, namespace: str, name: str, replicas: int) -> None:
        self._client.patch(DEPLOYMENT.path(namespace, name), {"spec": {"replicas": replicas}})

    def _tend(self, namespace: str) -> None:
        jobs = list(self._client.items(JOB.collection(namespace), labelSelector=STREAM))
        finished = [job for job in jobs if has_ended(job["status"])]
        finished.sort(key=lambda job: job["status"]["conditions"][-1].get("lastTransitionTime") or "")
        for job in finished[:-FINISHED_KEPT]:
            self._client.delete(JOB.path(namespace, job["metadata"]["name"]))
        unfinished = {JOB.binding_of(job["metadata"]["name"]) for job in jobs if not has_ended(job["status"])}
        waiting = unfinished - self._placed(namespace)
        wanted = self._random.randint(*BACKLOG) - len(waiting)
        for _ in range(min(wanted, MOST_UNFINISHED - len(unfinished))):
            ensure(self._client, JOB.collection(namespace), self._next_job(namespace))

    def _placed(self, namespace: str) -> set[str]:
        bindings = self._client.items(paths.bindings(namespace))
        return {each["metadata"]["name"] for each in bindings if each.get("spec", {}).get("clusters")}

    def _next_job(self, namespace: str) -> Json:
        self._submitted += 1
        purpose, most_pods, size = self._random.choice(JOBS[namespace])
        seconds = self._random.randrange(10, 41, 5)
        urgent = {names.PRIORITY: "10"} if self._random.random() < 0.15 else {}
        return manifests.job(
            f"{purpose}-{self._submitted:04}",
            self._random.randint(1, most_pods),
            size,
            labels={STREAM: "true"} | urgent,
            annotations={RUNTIME: str(seconds), EXPECTED_RUNTIME: f"{seconds}s"},
        )
