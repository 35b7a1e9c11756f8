"""Two pools of GPUs, as the leader would leave them."""

from queues.core.quota import pools, resources
from tests import rows

GPU = "nvidia.com/gpu"


def in_pool(pool, **amounts):
    """Quantities for one pod on a cluster of this pool."""
    plain = {GPU if name == "gpu" else name: amount for name, amount in amounts.items()} | {"pods": "1"}
    return resources.to_text(pools.in_pool(resources.read(plain), pool))


def populate():
    """`ml` runs `train` on both of its H100s, and `next` waits for one. The cluster `plain` is in no pool."""
    for name, pool, gpus in (("east", "h100", 8), ("west", "h100", 8), ("old", "a100", 4)):
        rows.cluster(name, labels={"gpu": pool, "site": name}, allocatable={"cpu": "64", GPU: str(gpus)})
    rows.cluster("plain", allocatable={"cpu": "16"})
    rows.pool("h100")
    rows.pool("a100")
    rows.queue("ml", capacity={"cpu": "8", f"{GPU}@h100": "2"}, pools=["h100", "a100"])
    used, wanted = in_pool("h100", cpu="1500m", gpu="2"), in_pool("h100", cpu="1", gpu="1")
    rows.running("train", queue="ml", charged=used, pool="h100")
    rows.workload("next", queue="ml", wants=wanted)
    totals = {"used": used, "wanted": wanted, "counts": {"running": 1, "pending": 1}}
    rows.queue_status("ml", **totals)
    rows.namespace("team", peak=used, **totals)
    rows.federation_status(
        offered={"cpu": "208", GPU: "20", f"{GPU}@h100": "16", f"{GPU}@a100": "4"}, **totals
    )
