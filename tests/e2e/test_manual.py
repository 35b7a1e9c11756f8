"""The manual's emergency commands, run as they are printed."""

import os
import re
import subprocess

from queues.karmada import registration
from queues.sandbox import programs
from tests.cluster import ROOT


def test_kubectl_alone_removes_the_gate_and_releases_everything(stack, tenant, plane, karmada, tmp_path):
    stack.api("PATCH", "federation/", {"held": True})
    tenant.waits(tenant.job("waiting"), "FederationHeld")
    stack.stop("worker")
    script = re.search(
        r"```sh\n(kubectl delete .*?)```", (ROOT / "docs/operations.md").read_text(), re.DOTALL
    )[1]
    path = f"{programs.obtain('kubernetes-client')}{os.pathsep}{os.defpath}"

    subprocess.run(
        ["sh", "-ec", script],
        env={"PATH": path, "HOME": tmp_path, "KUBECONFIG": plane.kubeconfig},
        check=True,
    )

    assert (karmada.find(registration.PATH), tenant.suspended()) == (None, set())
