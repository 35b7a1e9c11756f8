"""The form that makes, changes or deletes a schedule, an idle rule or a kind's rule."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from dashboard.pages.forms import errors_on, render_form


def switch(label: str, help_text: str = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


def editor(
    request: HttpRequest,
    form: forms.Form,
    *,
    save: Callable[[dict[str, Any]], object],
    delete: Callable[[], None] | None,
    back: str,
    **context: Any,
) -> HttpResponse:
    """`back` is the name of the list's route."""
    if delete and "delete" in request.POST:
        delete()
        messages.success(request, "Deleted.")
        return redirect(back)
    if form.is_valid():
        with errors_on(form):
            save(form.cleaned_data)
            messages.success(request, "Saved.")
            return redirect(back)
    return render_form(request, "zero/form.html", form, back=back, deletable=bool(delete), **context)
