"""The jobs that fill the API server: their names and sizes, and the clusters that they run on."""

import zlib
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

POOLS = ["pool0", "pool1", "pool2", "pool3"]
# Each cluster's pool. The clusters are there whether or not the pools are defined.
CLUSTERS = {f"member{number + 1}": POOLS[number % 4] for number in range(8)}
# The namespace, and the queue, of the jobs whose latency is timed.
PROBE = "probe"
CPUS = (1, 2, 4)


class Job(NamedTuple):
    """A Job of one pod. Each figure has as many digits in every job, which `filling` relies on."""

    namespace: str
    name: str
    cpus: int = 1
    kibibytes: int = 1_000_001
    seconds: int = 3600

    @property
    def binding(self) -> str:
        return f"{self.name}-job"

    @property
    def requests(self) -> dict[str, str]:
        return {"cpu": str(self.cpus), "memory": f"{self.kibibytes}Ki"}


class Size(NamedTuple):
    """So many queues, each with a namespace of `each` jobs, of which the first `running` run."""

    queues: int
    each: int
    running: int = 0
    varied: bool = False

    def namespaces(self) -> list[str]:
        return [f"team{number:04}" for number in range(self.queues)]

    def job(self, namespace: str, number: int) -> Job:
        name = f"job{number:0{3 if self.each <= 1000 else 5}}"
        if not self.varied:
            return Job(namespace, name)
        draw = zlib.crc32(f"{namespace}/{name}".encode())
        # Odd, as the API server would write a multiple of 1,024 in a larger unit.
        kibibytes = 1_000_001 + 2 * (draw // 3 % 4_000_000)
        return Job(namespace, name, CPUS[draw % 3], kibibytes, 3600 + draw % 6007)

    def jobs(self, numbers: range) -> list[Job]:
        """One of each queue at a time."""
        namespaces = self.namespaces()
        return [self.job(namespace, number) for number in numbers for namespace in namespaces]


def pools_of(namespace: str) -> list[str]:
    """The two that a team may use, in order of preference. Its running work is in the first."""
    number = int(namespace.removeprefix("team"))
    return [POOLS[number % 4], POOLS[(number + 1) % 4]]


def cluster_in(pool: str) -> str:
    return next(name for name, its_pool in CLUSTERS.items() if its_pool == pool)


def earlier_release() -> str:
    """A stamp older than the database. At a later one that it did not write, the worker holds the federation."""
    return f"{datetime.now(UTC) - timedelta(minutes=20):%Y-%m-%dT%H:%M:%S.%fZ}"
