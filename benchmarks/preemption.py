"""How soon a job that is within its guarantee has room made for it."""

import time
from collections import Counter
from statistics import median

from benchmarks import checks, filling, floors
from benchmarks.layouts import Placed, Tree
from benchmarks.load import CPUS, PROBE, Job, Size
from benchmarks.measures import Figures, Scene
from queues.karmada import paths

SAMPLES = 20


def layout_for(size: Size) -> Tree:
    """A full tree, in which every team borrows, and the probe has a guarantee that it does not use."""
    layout = Tree(size)
    layout.parents[PROBE] = "department0"
    layout.guarantees[PROBE] = sum((Placed(job).amount for job in _jobs(size)), Counter())
    return layout


def latency(scene: Scene) -> Figures:
    """No member runs to confirm a stop, so the victims are deleted, which frees their room for the job."""
    client, product, observer, layout = scene
    running = {(each.job.namespace, each.job.binding): each for each in layout.placed}
    times, patches, bare_patch = [], [], floors.patch_timer(client)
    for number, job in enumerate(_jobs(layout.size)):
        product.wait_until_quiet(0.2)
        if number % 5 == 0:
            with product.paused():
                patches.extend(bare_patch() for _ in range(15))
        binding, first = filling.binding_of(client, job), len(observer.stops)
        time.sleep(0.03)
        client.create(paths.bindings(PROBE), binding)
        created = time.perf_counter()
        times.append(observer.wait_for_stop(first + 1).at - created)

        product.wait_until_quiet(0.2)
        if len(observer.releases) > number:
            raise SystemExit(f"{job.name} was released while its victims still ran.")
        used = layout.used(running.values())
        for victim in observer.stops[first:]:
            if all(
                used[victim.namespace][name] <= n for name, n in layout.guarantees[victim.namespace].items()
            ):
                raise SystemExit(f"{victim.namespace}/{victim.name} was stopped within its guarantee.")
            client.delete(paths.binding(victim.namespace, victim.name))
            del running[victim.namespace, victim.name]
        running[PROBE, job.binding] = Placed(job, observer.wait_for(number + 1).pool)
        checks.capacity(layout, running.values())
    return {"stop": median(times), "patch": median(patches)}


def _jobs(size: Size) -> list[Job]:
    """Each is as large as any victim, so none fits into what the last left over."""
    return [Job(PROBE, f"entitled{number:02}", max(CPUS)) for number in range(min(SAMPLES, size.queues // 2))]
