"""Judging a raw binding in a small world."""

from queues.core import binding as bindings
from queues.core import resources
from queues.core.clusters import Members, read_cluster
from queues.core.judge import judge
from queues.core.routing import Router
from queues.core.template import BLANK
from queues.core.ticket import NO_TICKET
from queues.core.world import GateSetup, Namespace, World
from tests.builders import cluster

THREE = ("member1", "member2", "member3")


def members(*clusters, gone=()):
    return Members((read_cluster(cluster(c) if isinstance(c, str) else c) for c in clusters), gone)


def judged(raw, *queues, template=BLANK, ticket=NO_TICKET, namespace=None, **world):
    world = World(**{"router": Router(queues), "members": members(*THREE), "gate": GateSetup(), **world})
    binding = bindings.read(raw, world.kinds)
    world.namespaces[binding.namespace] = namespace or Namespace(managed=True)
    return judge(binding, template, ticket, world)


def figures(judgement):
    """What is charged and what is wanted, as quantity strings."""
    return resources.to_text(judgement.account.charged), resources.to_text(judgement.account.wants)


def outcome(judgement):
    """The action's name, or for a wait its reason."""
    decision = judgement.decision
    return decision.verdict.reason if decision.verdict else decision.action.name
