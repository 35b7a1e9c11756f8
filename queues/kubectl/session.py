"""Which server, token and namespace a command uses."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from queues.kubectl import saved_login
from queues.kubectl.api import Api, base_url, is_local
from queues.kubectl.errors import Failure
from queues.kubectl.kubeconfig import Kubeconfig
from queues.kubectl.saved_login import Login


@dataclass
class Session:
    """Its fields are the options that go before or after any command."""

    given_namespace: str = ""
    context: str = ""
    kubeconfig: str = ""
    kube_token: bool = False

    @cached_property
    def namespace(self) -> str:
        return self.given_namespace or Kubeconfig(self.kubeconfig).namespace(self.context)

    @cached_property
    def api(self) -> Api:
        url, token = os.environ.get("KQ_URL", "").strip(), os.environ.get("KQ_TOKEN", "").strip()
        try:
            saved = saved_login.load()
        except Failure:
            if not (url and token):
                raise
            saved = Login()
        if not (url or saved.url):
            raise Failure("no server is known. Run kubectl queues login URL, or set KQ_URL and KQ_TOKEN")
        url = base_url(url or saved.url)
        # What was saved for one server is never sent to another.
        login = saved if saved.url == url else Login(url)
        if self.kube_token:
            login = login._replace(token="", context=self.context_name())
        elif token:
            login = login._replace(token=token, context="")
        if not (login.token or login.context):
            raise Failure(f"no token for {url}. Run kubectl queues login {url}, or set KQ_TOKEN")
        return self.connect(login)

    def context_name(self) -> str:
        if name := self.context or Kubeconfig(self.kubeconfig).current:
            return name
        raise Failure("no kubeconfig has a current context to take a token from")

    def connect(self, login: Login) -> Api:
        token: Callable[[], str] = partial(str, login.token)
        if login.context:
            if not (login.url.lower().startswith("https:") or is_local(login.url)):
                raise Failure(f"a kubeconfig's token is sent only over HTTPS, so not to {login.url}")
            token = partial(self._token_of, login.context)
        return Api(login.url, token, login.certificate_authority)

    def _token_of(self, context: str) -> str:
        return Kubeconfig(self.kubeconfig).token(context)
