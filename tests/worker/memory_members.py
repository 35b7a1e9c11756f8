"""Member clusters for `MemoryKarmada`: they run what they were sent, and report it, only when told to."""


class MemoryMembers:
    """The sets hold the names of the workloads whose members behave in that way."""

    def __init__(self, karmada):
        self.karmada = karmada
        self.silent, self.never_ready, self.refusing_counts, self.refusing_all = set(), set(), set(), set()
        # By workload and cluster. Both go when the workload is taken off the cluster.
        self.pods, self.succeeded = {}, {}

    def count(self, name):
        return sum(self.pods.get(name, {}).values())

    def reconcile(self):
        karmada = self.karmada
        for name in karmada.names():
            if name in self.silent or karmada.has_finished(name):
                continue
            placed, had = karmada.placed(name), self.pods.get(name, {})
            paused = karmada.dispatched.get(name, {}).get("suspend")
            counted = "replicaRequirements" in karmada.binding(name)["spec"]
            self.succeeded[name] = {c: n for c, n in self.succeeded.get(name, {}).items() if c in placed}
            pods, reports = {}, []
            for cluster, count in placed.items():
                wanted = 0 if paused else count if counted else 1
                refusing = name in self.refusing_all or (name in self.refusing_counts and not count)
                if refusing and wanted < had.get(cluster, 0):
                    pods[cluster] = had[cluster]
                    reports.append({"clusterName": cluster, "appliedMessage": "field is immutable"})
                else:
                    pods[cluster] = wanted
                    reports.append(
                        {
                            "clusterName": cluster,
                            "applied": True,
                            "status": self._status(name, cluster, wanted),
                        }
                    )
            self.pods[name] = pods
            karmada.edit_binding(name, {"status": {"aggregatedStatus": reports or None}})

    def _status(self, name, cluster, pods):
        ready = 0 if name in self.never_ready else pods
        kind = self.karmada.workload(name)["kind"]
        if kind == "Job":
            return {"active": pods, "ready": ready, "succeeded": self.succeeded[name].get(cluster, 0)}
        if kind == "PyTorchJob":
            return {"replicaStatuses": {"Worker": {"active": ready}}}
        return {"replicas": pods, "readyReplicas": ready}
