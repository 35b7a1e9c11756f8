"""The form fields that say how a workload sleeps."""

from collections.abc import Sequence

from django import forms

from dashboard.pages.forms import text
from queues.models import Workload
from queues.models.zero import SleepMethod
from queues.services.zero import by_hold

METHODS: dict[str, str] = {
    SleepMethod.HOLD: "Hold: keep its count",
    SleepMethod.SCALE: "Scale: change its count",
}


def method_field() -> forms.TypedChoiceField:
    return forms.TypedChoiceField(
        label="Method",
        help_text="A GitOps tool or an autoscaler can undo a scale, but not a hold.",
        choices=list(METHODS.items()),
        required=False,
        empty_value=SleepMethod.SCALE.value,
    )


def replicas_field() -> forms.CharField:
    field = text("Sleep down to", "The replicas that go on running.", placeholder="0", inputmode="numeric")
    field.empty_value = "0"
    return field


def offer(form: forms.Form, workload: Workload, methods: Sequence[str]) -> None:
    """Show only these methods, and say why a hold is not among them."""
    field = form["method"]
    field.field.widget.choices = [(method, METHODS[method]) for method in methods]
    field.help_text = by_hold.obstacle(workload) or field.help_text
