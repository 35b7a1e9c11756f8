from django.urls import path

from dashboard.pages import frame

urlpatterns = [
    path("pulse/", frame.pulse, name="pulse"),
]
