"""The zero page, and those for schedules, idle rules and kinds."""

from django.urls import path

from dashboard.pages.zero import idle, kinds, schedules, workloads

urlpatterns = [
    path("zero/", workloads.listing, name="zero"),
    path("zero/schedules/", schedules.listing, name="schedules"),
    path("zero/schedules/new/", schedules.edit, name="schedule-new"),
    path("zero/schedules/preview/", schedules.preview, name="schedule-preview"),
    path("zero/schedules/<int:number>/", schedules.edit, name="schedule"),
    path("zero/idle-rules/", idle.listing, name="idle-rules"),
    path("zero/idle-rules/new/", idle.edit, name="idle-rule-new"),
    path("zero/idle-rules/prometheus/", idle.prometheus, name="prometheus"),
    path("zero/idle-rules/<int:number>/", idle.edit, name="idle-rule"),
    path("zero/kinds/", kinds.listing, name="kinds"),
    # A kind starts with a capital letter.
    path("zero/kinds/new/", kinds.edit, name="kind-new"),
    path("zero/kinds/preview/", kinds.preview, name="kind-preview"),
    path("zero/kinds/<str:kind>/", kinds.edit, name="kind"),
]
