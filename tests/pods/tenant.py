"""One test's namespace and queue: what a tenant does on Karmada, and what then exists on the members."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from queues.karmada import paths
from tests.e2e.stack import eventually
from tests.pods import manifests
from tests.pods.federation import LABEL, create

# How long a test watches to see that something does not happen.
QUIET_SECONDS = 3


def stays(check):
    """Poll `check` for a moment, and fail as soon as one of its assertions does."""
    deadline = time.monotonic() + QUIET_SECONDS
    while time.monotonic() < deadline:
        check()
        time.sleep(0.2)


class Tenant:
    """Methods take a workload's name. `undo` is the ExitStack that cleans up after the test."""

    def __init__(self, federation, stack, name, undo):
        self.karmada, self.members = federation.karmada, federation.members
        self.stack, self.name, self.undo = stack, name, undo
        self.first, self.second = list(self.members)[:2]
        self.paths, self.bindings = {}, {}
        self.karmada.create(paths.NAMESPACES, {"metadata": {"name": name, "labels": {LABEL: "true"}}})
        undo.callback(self.karmada.delete, f"{paths.NAMESPACES}/{name}")
        stack.queue(name, namespaces=[name])

    # What the tenant and the queue's admin do.

    def queue(self, **fields):
        self.stack.api("PATCH", f"queues/{self.name}/", fields)

    def capacity(self, cpu):
        self.queue(capacity={"cpu": str(cpu)})

    def create(self, manifest):
        return create(self.karmada, manifest, self.name)

    def submit(self, workload, clusters=None, scheduling=manifests.DIVIDED, **policy):
        """Create a workload with a policy of its own, by default for the first member. Returns its name."""
        name, placement = (
            workload["metadata"]["name"],
            manifests.placement(clusters or [self.first], scheduling),
        )
        self.create(manifests.policy("PropagationPolicy", workload, placement=placement, **policy))
        self.paths[name] = self.create(workload)
        self.bindings[name] = f"{name}-{workload['kind'].lower()}"
        eventually(lambda: self.binding(name) is not None)
        return name

    def claim(self):
        """Create a claim for Karmada to propagate. Returns its path, and a pod's fields that mount it."""
        volume, claim = manifests.volume(self.name)
        for client in self.members.values():
            self.undo.callback(client.delete, create(client, volume))
        return self.create(claim), {
            "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
        }

    def edit(self, name, **spec):
        self.karmada.patch(self.paths[name], {"spec": spec})

    def edit_policy(self, name, **spec):
        policies = paths.collection(paths.POLICY_API, "propagationpolicies", self.name)
        self.karmada.patch(f"{policies}/{name}", {"spec": spec})

    def act(self, name, action, **fields):
        return self.stack.api("POST", f"{self.route(name)}{action}/", fields or None)

    # What the product and Karmada say.

    def route(self, name):
        return f"workloads/{self.name}/{self.bindings[name]}/"

    def binding(self, name):
        return self.karmada.find(paths.binding(self.name, self.bindings[name]))

    def shows(self, name, **expected):
        return self.stack.shows(self.route(name), **expected)

    # What is on the members.

    def on_members(self, path):
        """The object at `path` on each member that has it."""
        found = {member: client.find(path) for member, client in self.members.items()}
        return {
            member: raw for member, raw in found.items() if raw and "deletionTimestamp" not in raw["metadata"]
        }

    def uids(self, *paths):
        """Of the objects at these paths, on each member that has them."""
        return {
            f"{raw['kind']} on {member}": raw["metadata"]["uid"]
            for path in paths
            for member, raw in self.on_members(path).items()
        }

    def pods(self, name=None):
        """(member, pod) for each pod that has not ended and is not being deleted."""
        path, selector = paths.collection("v1", "pods", self.name), name and f"app={name}"
        return [
            (member, pod)
            for member, client in self.members.items()
            for pod in client.items(path, labelSelector=selector)
            if pod["status"]["phase"] in ("Pending", "Running") and "deletionTimestamp" not in pod["metadata"]
        ]

    def runs(self, name, expected):
        """Wait until just these pods exist, and all run: a count, or a count by member. Returns their uids."""

        def check():
            pods = self.pods(name)
            found = len(pods) if isinstance(expected, int) else dict(Counter(member for member, _ in pods))
            assert found == expected, f"{name} has {found} pods, not {expected}"
            assert all(pod["status"]["phase"] == "Running" for _, pod in pods), f"a pod of {name} is pending"
            uids.update(pod["metadata"]["uid"] for _, pod in pods)

        uids = set()
        eventually(check)
        return uids

    def keeps(self, name, uids):
        """For a moment, the workload has these very pods and no others."""

        def check():
            found = {pod["metadata"]["uid"] for _, pod in self.pods(name)}
            assert found == set(uids), f"{name} has {len(found)} pods, not the {len(uids)} that it had"

        stays(check)

    @contextmanager
    def at_most(self, limit, name=None, members=None):
        """Fail if more than `limit` pods are ever seen during the block, of any workload and member by default."""
        done = Event()

        def peak():
            counts = [0]
            while not done.wait(0.1):
                counts.append(sum(member in (members or self.members) for member, _ in self.pods(name)))
            return max(counts)

        with ThreadPoolExecutor(1) as pool:
            watcher = pool.submit(peak)
            try:
                yield
            finally:
                done.set()
                assert watcher.result() <= limit, f"{watcher.result()} pods existed at once, not {limit}"

    def finish(self, name):
        """End the workload's present pods with success, as their kubelet would."""
        for member, pod in self.pods(name):
            path = f"{paths.collection('v1', 'pods', self.name)}/{pod['metadata']['name']}/status"
            self.members[member].patch(path, {"status": {"phase": "Succeeded"}})

    def reaches(self, name, members):
        """Wait until the workload's own object is on just these members."""

        def check():
            assert set(self.on_members(self.paths[name])) == set(members)

        eventually(check)

    def specs(self, name):
        return {member: raw["spec"] for member, raw in self.on_members(self.paths[name]).items()}

    def waits(self, name, uids=(), specs=None, **expected):
        """It waits in its queue. Meanwhile it has just these pods and, if given, these specs on the members."""

        def unchanged():
            return {pod["metadata"]["uid"] for _, pod in self.pods(name)} == set(uids) and (
                specs is None or self.specs(name) == specs
            )

        def decided():
            return self.stack.api.get(self.route(name))["reason"] not in ("", "AwaitingTurn", "Releasing")

        def check():
            assert unchanged(), f"{name} went ahead: {len(self.pods(name))} pods, on {list(self.specs(name))}"

        eventually(lambda: not unchanged() or decided())
        stays(check)
        return self.shows(name, state="pending", **expected)

    def is_charged(self, name, amounts):
        """Wait until its charge has these amounts, whatever other resources it has."""

        def check():
            charged = self.stack.api.get(self.route(name))["charged"]
            assert amounts.items() <= charged.items(), f"{name} is charged {charged}, not {amounts}"

        eventually(check)
