import logging
from collections.abc import Callable
from typing import Any

from allauth.account.views import LoginView
from allauth.socialaccount.providers.openid_connect import views as provider_views
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse

from dashboard.pages.frame import problem

log = logging.getLogger(__name__)


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        with_password = User.objects.filter(is_active=True).exclude(password="")
        usable = with_password.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX)
        return {**super().get_context_data(**context), "has_passwords": usable.exists()}

    def get_form(self, form_class: None = None) -> Any:
        form = super().get_form(form_class)
        form.fields["password"].help_text = ""
        for field in form.fields.values():
            field.widget.attrs.pop("placeholder", None)
        form.fields["login"].widget.attrs["autofocus"] = True
        return form


def _with_provider(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    def answer(request: HttpRequest, provider_id: str) -> HttpResponse:
        try:
            return view(request, provider_id)
        except OSError as error:
            log.warning("The OpenID Connect provider failed: %s", error)
            text = "Try again shortly. If it lasts, an admin should check KQ_OIDC_ISSUER and the web log."
            return problem(request, 503, "The sign-in provider did not answer", text)

    return answer


to_provider = _with_provider(provider_views.login)
from_provider = _with_provider(provider_views.callback)
