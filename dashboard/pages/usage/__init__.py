"""The Usage page, and the prices."""

from django.urls import path

from dashboard.pages.usage import prices, report

urlpatterns = [
    path("usage/", report.show, name="usage"),
    path("usage.csv", report.download, name="usage-csv"),
    path("usage/prices/", prices.listing, name="prices"),
    path("usage/prices/new/", prices.edit, name="price-new"),
    path("usage/prices/<int:number>/", prices.edit, name="price"),
]
