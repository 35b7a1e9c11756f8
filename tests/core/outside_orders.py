"""A small package of orders, as someone else would publish one."""

import subprocess
import sys
import zipfile

FILES = {
    "site_orders.py": """
import threading
from queues.core.orders import QueueOrder

def newest(job):
    return (-job.since,)

def picky(job):
    if "a2" in job.key:
        raise RuntimeError("no rank for a2")
    return newest(job)

def stuck(job):
    if "a2" in job.key:
        threading.Event().wait()
    return newest(job)

def looping(job):
    while True:
        pass

def wordy(job):
    return job.key

humblest = QueueOrder(lambda queue, used, federation: (queue.priority,), in_rounds=True)
idle_only = QueueOrder(lambda queue, used, federation: (-queue.priority / (not used),))
stuck_queues = QueueOrder(lambda queue, used, federation: threading.Event().wait())
""",
    "site_orders_stuck.py": "import threading; threading.Event().wait()",
    "site_orders-1.0.dist-info/entry_points.txt": """
[karmada_queues.job_orders]
newest = site_orders:newest
picky = site_orders:picky
wordy = site_orders:wordy
stuck = site_orders:stuck
looping = site_orders:looping
stuck-import = site_orders_stuck:order
unloadable = site_orders_missing:order

[karmada_queues.queue_orders]
humblest = site_orders:humblest
idle-only = site_orders:idle_only
stuck-queues = site_orders:stuck_queues
not-an-order = site_orders:newest
""",
    "site_orders-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: site-orders\nVersion: 1.0\n",
    "site_orders-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "site_orders-1.0.dist-info/RECORD": "",
}


def install(folder):
    """Install it with pip under `folder`, and return what to put on the import path."""
    wheel, target = folder / "site_orders-1.0-py3-none-any.whl", folder / "site"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in FILES.items():
            archive.writestr(name, text)
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]
    subprocess.run([*pip, "install", "--no-index", "--target", target, wheel], check=True)
    return target
