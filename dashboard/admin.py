"""Django's admin, for admins. Changes go through the services; every other table is read-only."""

import zlib
from collections.abc import Callable
from typing import Any

from django import forms
from django.apps import apps
from django.contrib import admin, messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db import models, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from dashboard.pages.forms import errors_on
from dashboard.pages.frame import frame_of
from queues.core.quota.preemptibility import Preemptible
from queues.models import Federation, Hold, KindRule, Pool, Queue
from queues.models.notifications import Destination
from queues.models.tokens import Token
from queues.models.usage import UsageDay
from queues.services import holds
from queues.services.access import Actor
from queues.services.edits import wait_for_turn
from queues.services.errors import Conflict
from queues.services.queues import definitions, deletion, pools
from queues.services.workloads import kind_preview, kinds

_QUEUE_FIELDS = definitions.QueueInput().fields


class Site(admin.AdminSite):
    site_header = site_title = "Karmada Queues"
    index_title = "Tables"

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_authenticated and frame_of(request).actor.is_admin

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Redirect to our sign-in page, because Django's admin form has no limit on attempts."""
        if not request.user.is_authenticated:
            return redirect_to_login(request.GET.get("next", reverse("admin:index")))
        if not self.has_permission(request):
            raise PermissionDenied("Only an admin can use Django's admin.")
        return redirect("admin:index")

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("password")


site = Site()
site.disable_action("delete_selected")


class ReadOnly(admin.ModelAdmin):  # type: ignore[type-arg]
    show_full_result_count = False

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        plain = [f.name for f in self.opts.fields if not isinstance(f, models.JSONField | models.TextField)]
        return [name for name in plain if name not in (self.exclude or ())][:8]

    def has_module_permission(self, request: HttpRequest) -> bool:
        return site.has_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return site.has_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class Editable(ReadOnly):
    """A table edited through services, which `write` and `remove` call. `fixed` fields cannot be changed."""

    fixed: tuple[str, ...] = ()
    write: Callable[[Actor, dict[str, Any], Any], models.Model]
    remove: Callable[[Actor, Any], object] | None = None

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_delete_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return site.has_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.remove is not None and site.has_permission(request)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        return self.fixed if obj else ()

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        write, actor = self.write, frame_of(request).actor
        # Of the values shown. The row's own version would not do, as a hold raises it too.
        version = zlib.crc32(repr(forms.model_to_dict(obj)).encode()) if obj else None

        class Checked(forms.ModelForm):  # type: ignore[type-arg]
            opened = forms.IntegerField(widget=forms.HiddenInput, required=False, initial=version)

            def clean(self) -> None:
                """Run the write and roll it back, so that the service's errors appear in the form."""
                if self.cleaned_data.pop("opened", None) not in (None, version):
                    self.data = {**dict(self.data.items()), "opened": version}
                    self.add_error(
                        None, "Someone else changed this after you opened it. Saving again replaces that."
                    )
                if not self.errors:
                    wait_for_turn()
                    with errors_on(self), transaction.atomic():
                        write(actor, dict(self.cleaned_data), obj)
                        transaction.set_rollback(True)

        return super().get_form(request, obj, change, **{**options, "form": Checked})

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.pk = self.write(frame_of(request).actor, form.cleaned_data, obj if change else None).pk

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Ask for no permission on related rows: their tables are read-only here, but the service deletes them."""
        deleted, counts, _, protected = super().get_deleted_objects(objs, request)
        return deleted, counts, set(), protected

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        if self.remove:
            self.remove(frame_of(request).actor, obj)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        try:
            return super().delete_view(request, object_id, extra_context)
        except Conflict as error:
            messages.error(request, str(error))
            return redirect(request.path)


@admin.register(Queue, site=site)
class Queues(Editable):
    fixed = search_fields = ("name",)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        options["help_text"] = getattr(_QUEUE_FIELDS.get(db_field.name), "help_text", None) or ""
        if db_field.name == "preemptible":
            options["widget"] = forms.Select(choices=[(each.value, each.value) for each in Preemptible])
        return super().formfield_for_dbfield(db_field, request, **options)

    def write(self, actor: Actor, values: dict[str, Any], row: Queue | None) -> Queue:
        if row:
            return definitions.update(actor=actor, name=row.name, values=values)
        return definitions.create(actor=actor, values=values)

    def remove(self, actor: Actor, row: Queue) -> None:
        definitions.delete(actor=actor, name=row.name)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        """Where work, namespaces or a hold could follow, the dashboard's form offers that choice."""
        row = self.get_object(request, object_id)
        if row and (
            row.namespaces or holds.on(Hold.Scope.QUEUE, [row.name]) or deletion.work_of(row.name).exists()
        ):
            return redirect("queue-delete", row.name)
        return super().delete_view(request, object_id, extra_context)


@admin.register(Federation, site=site)
class TheFederation(Editable):
    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        optional = {"required": False} if db_field.name == "usage_half_life_seconds" else {}
        return super().formfield_for_dbfield(db_field, request, **options, **optional)

    def write(self, actor: Actor, values: dict[str, Any], row: Federation) -> Federation:
        values = {name: value for name, value in values.items() if value is not None}
        return definitions.update_federation(actor=actor, values=values)


@admin.register(Pool, site=site)
class Pools(Editable):
    fixed = search_fields = ("name",)

    def write(self, actor: Actor, values: dict[str, Any], row: Pool | None) -> Pool:
        if row:
            return pools.update(actor=actor, name=row.name, values=values)
        return pools.create(actor=actor, values=values)

    def remove(self, actor: Actor, row: Pool) -> None:
        pools.delete(actor=actor, name=row.name)


@admin.register(KindRule, site=site)
class KindRules(Editable):
    fixed = ("kind",)

    def write(self, actor: Actor, values: dict[str, Any], row: KindRule | None) -> KindRule:
        return kinds.save(actor=actor, values={**values, "kind": row.kind} if row else values)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        values = {**form.cleaned_data, "kind": obj.kind}
        for warning in kind_preview.preview(actor=frame_of(request).actor, values=values).warnings:
            messages.warning(request, warning)
        super().save_model(request, obj, form, change)

    def remove(self, actor: Actor, row: KindRule) -> None:
        kinds.delete(actor=actor, kind=row.kind)


@admin.register(Hold, site=site)
class Holds(Editable):
    """Holds can be changed and lifted here. New ones are made on the page of the queue or workload."""

    fields = ("scope", "target", "why", "until")
    fixed = ("scope", "target")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def write(self, actor: Actor, values: dict[str, Any], row: Hold) -> Hold:
        return holds.hold(actor=actor, scope=row.scope, target=row.target, replace=True, **values)

    def remove(self, actor: Actor, row: Hold) -> None:
        holds.resume(actor=actor, scope=row.scope, target=row.target)


site.register(UsageDay, ReadOnly, exclude=("quarters",))
site.register(Destination, ReadOnly, exclude=("sealed_address",))
site.register(Token, ReadOnly, exclude=("digest", "authtoken_ptr"))
site.register(
    [model for model in apps.get_app_config("queues").get_models() if not site.is_registered(model)], ReadOnly
)
