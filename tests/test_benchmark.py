"""The benchmark's load is what it claims to be, and its checks notice a wrong drain."""

import subprocess
import sys

import pytest

from benchmarks import checks
from benchmarks.federation import Seen
from benchmarks.layouts import Flat, Placed, Tree
from benchmarks.load import Size, pools_of
from benchmarks.stages import Sizes
from tests.cluster import ROOT

SIZE = Size(8, 12, running=2, varied=True)


def drained(kind):
    layout = kind(SIZE)
    return layout, layout.in_order(layout.grow(8))


def seen(placed):
    return [Seen(0, job.namespace, job.binding, f"{n:04}", pool) for n, (job, pool, _) in enumerate(placed)]


def test_it_starts_outside_the_tests_where_django_is_not_set_up():
    command = [sys.executable, "-m", "benchmarks", "--help"]
    assert "--short" in subprocess.check_output(command, cwd=ROOT, env={}, text=True)


def test_sizes_nearly_all_differ():
    size = Sizes.divided_by(1).one_queue
    assert len({(job.cpus, job.kibibytes) for job in size.jobs(range(3000))}) > 2970


def test_the_tree_takes_turns_at_each_level_with_entitled_jobs_first():
    layout, due = drained(Tree)
    assert list(layout.path("team0007")) == [
        "team0007",
        "department3",
        "division1",
        "company",
        "the federation",
    ]
    assert [int(each.job.namespace[-1]) for each in due[:8]] == [0, 4, 2, 6, 1, 5, 3, 7]
    assert [each.entitled for each in due] == [True] * 24 + [False] * 40
    checks.drain(layout, due, seen(due))


@pytest.mark.parametrize("kind", [Flat, Tree])
def test_a_swap_is_noticed(kind):
    layout, due = drained(kind)
    with pytest.raises(SystemExit, match="Release 1 was"):
        checks.drain(layout, due, seen([due[1], due[0], *due[2:]]))


def test_a_release_past_only_an_ancestors_capacity_is_noticed():
    layout, due = drained(Tree)
    extra = Placed(SIZE.job("team0000", 10))
    with pytest.raises(SystemExit, match="division0 passed its capacity"):
        checks.drain(layout, due, seen([*due, extra]))


def test_a_release_into_a_full_pool_is_noticed():
    layout, due = drained(Tree)
    with pytest.raises(SystemExit, match=r"passed its capacity: \d+ cpu@pool"):
        checks.drain(
            layout, due, seen([*due[:-1], due[-1]._replace(pool=pools_of(due[-1].job.namespace)[0])])
        )
