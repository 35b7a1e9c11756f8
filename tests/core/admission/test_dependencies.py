import random

import pytest

from queues.core.admission import cycles
from queues.core.objects import steps


@pytest.mark.parametrize(
    "text",
    [
        "prepare, job/fetch",
        "prepare,job/fetch,",
        "prepare\r\njob/fetch\r\n",
        "\ufeffPrepare;\N{NO-BREAK SPACE}Job / fetch",
        '["prepare", "job/fetch", "prepare"]',
        "- prepare\n- job/fetch\n",
    ],
)
def test_steps_are_read_however_the_list_is_written(text):
    assert steps.read(text) == (steps.Step("prepare"), steps.Step("fetch", "job"))


@pytest.mark.parametrize(
    "text", ["job/", "/a", "a/b/c", "a_b", "<b>", "a\x00", "a" * 254, "a " * 40_000], ids=range(8)
)
def test_what_is_no_step_is_kept_as_a_problem(text):
    [step] = steps.read(text)
    assert step.problem.isprintable()
    assert 0 < len(step.problem) < 200


@pytest.mark.parametrize(
    ("written", "kinds"),
    [
        ("a", "Job.batch Job.batch.volcano.sh PyTorchJob.kubeflow.org"),
        ("jobs/a", "Job.batch Job.batch.volcano.sh"),
        ("job.batch/a", "Job.batch"),
        ("jobs.v1.batch/a", "Job.batch"),
        ("PyTorchJob/a", "PyTorchJob.kubeflow.org"),
    ],
)
def test_a_kind_is_written_as_for_kubectl(written, kinds):
    [step] = steps.read(written)
    known = ("Job.batch", "Job.batch.volcano.sh", "PyTorchJob.kubeflow.org")
    assert list(filter(step.takes, known)) == kinds.split()


def reached(graph, start):
    found, frontier = set(), set(graph[start])
    while frontier:
        found |= frontier
        frontier = {step for key in frontier for step in graph[key]} - found
    return found


def test_cycles_are_the_groups_that_reach_each_other():
    draw = random.Random(1)
    for _ in range(300):
        keys = list("abcdefgh")
        graph = {key: draw.sample(keys, draw.choice((0, 1, 1, 2))) for key in keys}
        groups = {frozenset(k for k in reached(graph, key) if key in reached(graph, k)) for key in keys}
        asked = draw.sample(keys, draw.randint(1, 8))
        back = {key: [other for other in keys if key in graph[other]] for key in keys}
        found = set(map(frozenset, cycles.through(asked, graph.get, back.get)))
        assert {group for group in groups if group.intersection(asked)} <= found <= groups


def test_a_cycle_longer_than_the_recursion_limit_is_found():
    [group] = cycles.through(
        ["0"], lambda k: [str((int(k) + 1) % 5000)], lambda k: [str((int(k) - 1) % 5000)]
    )
    assert len(group) == 5000


@pytest.mark.parametrize("end", ["1", "4998"])
def test_a_change_near_either_end_of_a_long_chain_does_not_walk_it(end):
    visits = []

    def towards(direction):
        return lambda key: visits.append(key) or [str(n) for n in [int(key) + direction] if 0 <= n < 5000]

    assert list(cycles.through([end], towards(-1), towards(1))) == []
    assert len(visits) < 10
