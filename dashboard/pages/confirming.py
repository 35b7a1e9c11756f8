"""A form whose edit would stop running work names that work, and saves only when it is sent again with consent."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from queues.services.access import Actor
from queues.services.forecast.edit_preview import WouldStop, foreseen

CONSENT = "stop_work"


@contextmanager
def confirmed(request: HttpRequest, actor: Actor, form: forms.BaseForm) -> Iterator[None]:
    """Save inside it, and use it inside `errors_on`. components/form_errors.html shows the work and the box."""
    try:
        with foreseen(actor, may_stop=bool(request.POST.get(CONSENT))) as said:
            yield
    except WouldStop as refusal:
        form.stops = refusal.stops  # type: ignore[attr-defined]
        raise forms.ValidationError("Nothing is saved yet, as this would stop running work.") from refusal
    if said:
        messages.warning(request, " ".join(said))
