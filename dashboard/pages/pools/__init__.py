from django.urls import path

from dashboard.pages.pools import editing, viewing

urlpatterns = [
    path("pools/", viewing.listing, name="pools"),
    # No pool's name starts with "_".
    path("pools/_new/", editing.create, name="pool-new"),
    path("pools/_preview/", editing.preview, name="pool-preview"),
    path("pools/<str:name>/", viewing.detail, name="pool"),
    path("pools/<str:name>/edit/", editing.edit, name="pool-edit"),
    path("pools/<str:name>/delete/", editing.delete, name="pool-delete"),
]
