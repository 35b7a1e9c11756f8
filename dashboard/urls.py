from django.urls import include, path

from dashboard import admin, metrics, probes
from dashboard.pages import errors

urlpatterns = [
    path("", include("dashboard.pages.urls")),
    path("", include("dashboard.accounts.urls")),
    path("healthz", probes.healthz, name="healthz"),
    path("readyz", probes.readyz, name="readyz"),
    path("metrics", metrics.view, name="metrics"),
    path("api/v1/", include("queues.api.urls")),
    path("admin/", admin.site.urls),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
