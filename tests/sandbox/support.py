"""A tenant's view of the sandbox, and a gate just large enough to suspend bindings."""

import base64
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from queues.karmada import paths
from queues.sandbox import manifests, policies
from queues.sandbox.templates import KINDS

MEMBER = {"cpu": "64", "memory": "256Gi", "pods": "1k", "nvidia.com/gpu": "8"}
SMALL = {"cpu": "500m", "memory": "256Mi"}
DIVIDED = policies.BUILT_IN["spec"]["placement"]
ON_ONE = DIVIDED | {"spreadConstraints": [{"spreadByField": "cluster", "minGroups": 1, "maxGroups": 1}]}
KIND = {kind.name: kind for kind in KINDS}


def until(check, seconds=15):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"not true within {seconds} s"
        time.sleep(0.01)
    return result


def placed(binding):
    return {target["name"]: target.get("replicas") for target in binding["spec"].get("clusters", [])}


def reports(binding):
    return {each["clusterName"]: each for each in binding.get("status", {}).get("aggregatedStatus", [])}


def counts(binding, field):
    return {name: each.get("status", {}).get(field, 0) for name, each in reports(binding).items()}


def verdicts(status):
    return {each["type"]: (each["status"], each["reason"]) for each in (status or {}).get("conditions", [])}


def ended_on(binding):
    return {name for name, each in reports(binding).items() if "Complete" in verdicts(each.get("status"))}


def is_running(binding):
    observed = binding.get("status", {}).get("schedulerObservedGeneration")
    return observed == binding["metadata"]["generation"] and reports(binding).keys() == placed(binding).keys()


def with_pods(kind, name, requests=SMALL):
    """A StatefulSet, DaemonSet or CronJob."""
    spec = manifests.deployment(name, 2, requests)["spec"]
    if kind == "DaemonSet":
        del spec["replicas"]
    if kind == "CronJob":
        spec = {"schedule": "0 * * * *", "jobTemplate": {"spec": manifests.job(name, 2, requests)["spec"]}}
    return {"apiVersion": KIND[kind].api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


class Space:
    """One namespace."""

    def __init__(self, client, name, labels=None):
        self.client, self.name, self._markers = client, name, 0
        client.create(paths.NAMESPACES, {"metadata": {"name": name, "labels": labels or {}}})

    def create(self, manifest):
        return self.client.create(KIND[manifest["kind"]].collection(self.name), manifest)

    def path(self, kind, name):
        return KIND[kind].path(self.name, name)

    def scale(self, name, replicas):
        """Returns the binding once the detector has caught up."""
        self.client.patch(self.path("Deployment", name), {"spec": {"replicas": replicas}})
        return self.binding(f"{name}-deployment", lambda each: each["spec"].get("replicas", 0) == replicas)

    def policy(self, name, selector, placement=DIVIDED, **spec):
        selector = {"apiVersion": KIND[selector["kind"]].api_version, **selector}
        body = {
            "apiVersion": "policy.karmada.io/v1alpha1",
            "kind": "PropagationPolicy",
            "metadata": {"name": name},
            "spec": {"resourceSelectors": [selector], "placement": placement, **spec},
        }
        return self.client.create(self.policy_path(""), body)

    def policy_path(self, name):
        collection = paths.collection("policy.karmada.io/v1alpha1", "propagationpolicies", self.name)
        return f"{collection}/{name}".rstrip("/")

    def hand_made(self, name, *, metadata=None, **spec):
        """A binding with no template behind it."""
        resource = {"apiVersion": "example.com/v1", "kind": "Widget", "name": name, "uid": "u"}
        labels = {"propagationpolicy.karmada.io/permanent-id": "p"}
        body = {
            "apiVersion": "work.karmada.io/v1alpha2",
            "kind": "ResourceBinding",
            "metadata": {"name": name, "labels": labels, **(metadata or {})},
            "spec": {"resource": resource, "placement": DIVIDED, **spec},
        }
        return self.client.create(paths.bindings(self.name), body)

    def find(self, name):
        return self.client.find(paths.binding(self.name, name))

    def binding(self, name, check=bool):
        return until(lambda: (binding := self.find(name)) and check(binding) and binding)

    def running(self, name):
        return self.binding(name, is_running)

    def suspend(self, name, scheduling=True):
        change = {"spec": {"suspension": {"scheduling": scheduling}}}
        return self.client.patch(paths.binding(self.name, name), change)

    def edit_binding(self, name, **spec):
        return self.client.patch(paths.binding(self.name, name), {"spec": spec})

    def succeed(self, name, pods):
        """So many of a Job's pods have succeeded on each member."""
        binding = self.binding(
            name, lambda each: reports(each) and reports(each).keys() == placed(each).keys()
        )
        entries = [each | {"status": {"succeeded": pods}} for each in reports(binding).values()]
        self.client.patch(
            f"{paths.binding(self.name, name)}/status", {"status": {"aggregatedStatus": entries}}
        )

    def release(self, name):
        self.binding(name)
        self.suspend(name, False)
        return self.running(name)

    def settle(self):
        """Each controller works in order, so once a later object is through, none has anything left to do."""
        self._markers += 1
        self.create(manifests.deployment(f"marker{self._markers}", 0, None))
        self.running(f"marker{self._markers}-deployment")


class Gate(ThreadingHTTPServer):
    """Suspends growth in namespaces labelled `gated`, or refuses it while `refusing`."""

    refusing = False
    refusals = 0

    def __init__(self, plane):
        super().__init__(("127.0.0.1", 0), Review)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(plane.folder / "server.crt", plane.folder / "server.key")
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        rule = {"apiGroups": ["work.karmada.io"], "apiVersions": ["*"], "resources": ["resourcebindings"]}
        hook = {
            "name": "gate.example.com",
            "clientConfig": {
                "url": f"https://127.0.0.1:{self.server_port}/",
                "caBundle": base64.b64encode(plane.ca_file.read_bytes()).decode(),
            },
            "rules": [rule | {"operations": ["CREATE", "UPDATE"]}],
            "namespaceSelector": {"matchLabels": {"gated": "true"}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        plane.client.create(paths.WEBHOOKS, {"metadata": {"name": "gate"}, "webhooks": [hook]})
        probe = Space(plane.client, "gate-probe", {"gated": "true"})
        attempts = iter(range(10_000))
        until(lambda: "suspension" in probe.hand_made(f"p{next(attempts)}", replicas=1)["spec"])
        plane.client.delete(paths.bindings(probe.name))

    def answer(self, request):
        spec, old = request["object"]["spec"], (request["oldObject"] or {}).get("spec", {})
        if spec.get("replicas", 0) <= old.get("replicas", 0):
            return {"allowed": True}
        if self.refusing:
            self.refusals += 1
            return {"allowed": False}
        value = spec.get("suspension", {}) | {"scheduling": True}
        patch = json.dumps([{"op": "add", "path": "/spec/suspension", "value": value}])
        return {"allowed": True, "patchType": "JSONPatch", "patch": base64.b64encode(patch.encode()).decode()}


class Review(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        body = json.dumps(review | {"response": {"uid": request["uid"], **self.server.answer(request)}})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
