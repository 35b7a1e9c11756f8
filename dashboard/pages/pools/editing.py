"""The forms that create, change and delete a pool, each with a preview of the clusters that would move."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from dashboard.pages.confirming import confirmed
from dashboard.pages.forms import errors_on, posted, render_form, text
from dashboard.pages.frame import page
from queues.models import Pool
from queues.services import fields
from queues.services.access import Actor
from queues.services.errors import Stale
from queues.services.queries.pool_map import PoolMap
from queues.services.queues import pools

LABELS_SHOWN = 30
# Stands for a name that is yet to be typed. It sorts after every real one, so it takes no cluster from a pool.
UNNAMED = "\N{LEFT DOUBLE QUOTATION MARK}new pool\N{RIGHT DOUBLE QUOTATION MARK}"


class PoolForm(forms.Form):
    name = text("Name", "Capacities and guarantees name it after an @, as in nvidia.com/gpu@h100.")
    selector = text(
        "Selector",
        "Over the clusters' labels, as kubectl -l takes it: gpu=h100, or region in (eu, uk).",
        list="cluster-labels",
    )
    version = forms.IntegerField(widget=forms.HiddenInput, required=False)

    def values(self) -> dict[str, str]:
        return {name: self.cleaned_data[name] for name in ("name", "selector")}


@page
def create(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_admin("create a pool")
    form = PoolForm(posted(request), initial=request.GET.dict())
    if form.is_valid() and "preview" not in request.POST:
        with errors_on(form):
            with confirmed(request, actor, form):
                pool = pools.create(actor=actor, values=form.values())
            messages.success(request, f"Created the pool {pool.name}.")
            return redirect("pool", pool.name)
    return _form_page(request, form, title="New pool", back=reverse("pools"))


@page
def edit(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    pool = Pool.objects.get(name=name)
    actor.require_admin("change a pool")
    form = PoolForm(posted(request), initial=forms.model_to_dict(pool) | {"version": pool.version})
    if form.is_valid() and "preview" not in request.POST:
        values = form.values() | {"name": name}
        with errors_on(form):
            try:
                with confirmed(request, actor, form):
                    pools.update(actor=actor, name=name, values=values, version=form.cleaned_data["version"])
            except Stale as error:
                pool.refresh_from_db()
                form = PoolForm(values | {"version": pool.version})
                form.add_error(
                    None, f"{error} Its selector is now {pool.selector}. Saving again replaces that."
                )
            else:
                messages.success(request, "Saved. It takes effect in the next pass.")
                return redirect("pool", name)
    return _form_page(request, form, title=f"Edit {name}", back=reverse("pool", args=[name]), pool=pool)


@page
def preview(request: HttpRequest, actor: Actor) -> HttpResponse:
    """A fragment for the form as it is being typed."""
    actor.require_admin("change a pool")
    return render(request, "pools/preview.html", {"preview": _previewed(PoolForm(request.POST), PoolMap())})


@page
def delete(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    pool = Pool.objects.get(name=name)
    actor.require_admin("delete a pool")
    if request.method == "POST":
        pools.delete(actor=actor, name=name)
        messages.success(request, f"Deleted the pool {name}.")
        return redirect("pools")
    now = PoolMap()
    context = {
        "pool": pool,
        "refusal": pools.why_not_delete(name),
        "moves": list(now.moves(now.without(name))),
    }
    return render(request, "pools/delete.html", context)


def _form_page(request: HttpRequest, form: PoolForm, **context: Any) -> HttpResponse:
    now = PoolMap()
    labels = sorted(
        {f"{key}={value}" for each in now.clusters.values() for key, value in each.labels.items()}
    )
    context |= {"labels": labels[:LABELS_SHOWN], "preview": _previewed(form, now)}
    return render_form(request, "pools/form.html", form, **context)


def _previewed(form: PoolForm, now: PoolMap) -> dict[str, Any]:
    """What pools/preview.html shows."""
    name, selector = (str(form[each].value() or "").strip() for each in ("name", "selector"))
    if not selector:
        return {}
    try:
        given = {"selector": selector} | ({"name": name} if name else {})
        pool = Pool(**{"name": UNNAMED} | fields.clean(given, pools.PoolInput, partial=True))
    except forms.ValidationError as error:
        return {"problems": error.messages}
    if pool.name in now.pools and not form["version"].value():
        return {"problems": [f"There is already a pool named {pool.name}."]}
    after = now.with_pool(pool)
    return {
        "name": pool.name,
        "members": after.members(pool.name),
        "shadowed": [(each, after.pool_of(each)) for each in after.shadowed(pool.name)],
        "usable": after.usable(pool.name),
        "moves": list(now.moves(after)),
    }
