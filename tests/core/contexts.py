"""Judging a raw binding in a small context."""

from queues.core.admission.context import EvaluationContext, GateSetup, Namespace
from queues.core.admission.evaluation import evaluate
from queues.core.admission.record import NO_RECORD
from queues.core.admission.routing import Router
from queues.core.objects import binding as bindings
from queues.core.objects.clusters import Members, read_cluster
from queues.core.objects.template import BLANK
from queues.core.quota import resources
from tests.builders import cluster

THREE = ("member1", "member2", "member3")


def members(*clusters, gone=()):
    return Members((read_cluster(cluster(c) if isinstance(c, str) else c) for c in clusters), gone)


def judged(raw, *queues, template=BLANK, record=NO_RECORD, namespace=None, **context):
    context = EvaluationContext(
        **{"router": Router(queues), "members": members(*THREE), "gate": GateSetup(), **context}
    )
    binding = bindings.read(raw, context.kinds)
    context.namespaces[binding.namespace] = namespace or Namespace(managed=True)
    return evaluate(binding, template, record, context)


def figures(evaluation):
    """What is charged and what is wanted, as quantity strings."""
    return resources.to_text(evaluation.account.charged), resources.to_text(evaluation.account.wants)


def outcome(evaluation):
    """The action's name, or for a wait its reason."""
    decision = evaluation.decision
    return decision.pending_reason.reason if decision.pending_reason else decision.action.name
