import random

import pytest

from queues.core.quota.queues import Charge, Federation, Queue
from queues.core.quota.tree import QuotaTree


def sums(tree):
    return {s.name: (s.used, s.service_usage, s.fixed_usage, s.bound) for s in tree.root.subtree()}


@pytest.mark.parametrize("seed", range(20))
def test_the_leaves_totals_give_the_same_tree_as_their_charges(seed):
    draw = random.Random(seed)
    leaves = [
        Queue(f"leaf{n}", parent=draw.choice(["top", "middle", ""]), guarantee={"cpu": draw.randrange(1, 9)})
        for n in range(6)
    ]
    charged, summed = QuotaTree(), QuotaTree()
    for tree in (charged, summed):
        tree.configure([Queue("top"), Queue("middle", parent="top"), *leaves], Federation({"cpu": 100}))
    for _ in range(15):
        amount = {draw.choice(["cpu", "memory"]): draw.randrange(1, 6)}
        charge = Charge(draw.choice(leaves).name, amount, service=draw.random() < 0.3)
        charged.add(charge, amount if draw.random() < 0.5 else {})

    summed.add_totals({leaf.name: charged.scope(leaf.name) for leaf in leaves})

    assert sums(summed) == sums(charged)
