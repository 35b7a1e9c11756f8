"""Only the parts of django-allauth that are used have a route: there is no sign-up and no email."""

from allauth.account.views import LogoutView
from django.urls import path
from django.views.decorators.http import require_POST

from dashboard.accounts import own, people, sign_in

urlpatterns = [
    path("accounts/login/", sign_in.SignIn.as_view(), name="account_login"),
    path("accounts/logout/", require_POST(LogoutView.as_view()), name="account_logout"),
    path("accounts/<slug:provider_id>/login/", sign_in.to_provider, name="openid_connect_login"),
    path(
        "accounts/<slug:provider_id>/login/callback/", sign_in.from_provider, name="openid_connect_callback"
    ),
    path("accounts/password/", own.password, name="password"),
    path("tokens/", own.tokens, name="tokens"),
    path("users/", people.listing, name="users"),
    path("users/new/", people.edit, name="user-new"),
    path("users/<int:number>/", people.edit, name="user"),
]
