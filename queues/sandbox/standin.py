"""A stand-in for Karmada's detector, scheduler and members, as threads of this process."""

from collections.abc import Collection
from typing import Self

from queues.karmada.client import Client
from queues.sandbox import crds, policies
from queues.sandbox.detector import Detector
from queues.sandbox.execution import Execution
from queues.sandbox.namespaces import NamespaceSweeper
from queues.sandbox.objects import ensure
from queues.sandbox.scheduler import Scheduler
from queues.sandbox.world import World


class StandIn:
    """Cannot be restarted; make a new one. A job that states no run time takes `default_runtime`
    seconds, or runs for ever if that is None."""

    def __init__(self, client: Client, default_runtime: float | None = 30.0) -> None:
        self._client = client
        self._world = World(client)
        detector = Detector(client, self._world)
        self._execution = Execution(client, self._world, detector, default_runtime)
        self._loops = [
            detector.work,
            Scheduler(client, self._world).work,
            self._execution.work,
            NamespaceSweeper(client, self._world).work,
        ]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        crds.install(
            self._client, group="kubeflow.org", version="v1", kind="PyTorchJob", plural="pytorchjobs"
        )
        ensure(self._client, policies.CLUSTER_WIDE, policies.BUILT_IN)
        try:
            self._world.start()
        except BaseException:
            self._world.stop()
            raise
        for loop in self._loops:
            loop.start()

    def stop(self) -> None:
        self._world.stop()
        for loop in self._loops:
            loop.stop()

    def finish(
        self,
        namespace: str,
        binding_name: str,
        *,
        clusters: Collection[str] | None = None,
        condition: str = "Complete",
    ) -> None:
        """End a job now, on the given clusters or on all that it runs on. Waits briefly for it to be placed."""
        self._execution.finish(namespace, binding_name, clusters, condition)
