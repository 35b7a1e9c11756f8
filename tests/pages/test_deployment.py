"""The health routes, and the settings that a deployment gives."""

import subprocess
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection

from tests.e2e.stack import COMMAND, clean_environment


@pytest.fixture
def command(tmp_path):
    def run(*words, **settings):
        environment = clean_environment(KQ_DATA_DIR=tmp_path, **settings)
        return subprocess.run(
            [*COMMAND, *words], env=environment, capture_output=True, text=True, timeout=120
        )

    return run


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_health_needs_no_login_host_name_or_https(client, settings, path):
    settings.SECURE_SSL_REDIRECT = True
    assert client.get(path, headers={"Host": "pod.invalid"}).status_code == 200
    assert client.get("/").status_code == 301


def test_without_its_database_a_process_is_alive_but_not_ready(client):
    def fail(*_):
        raise OperationalError

    with connection.execute_wrapper(fail):
        assert (client.get("/healthz").status_code, client.get("/readyz").status_code) == (200, 503)


@pytest.mark.parametrize("path", ["/", "/users/", "/accounts/login/", "/admin/", "/no/such/page/"])
@pytest.mark.parametrize(("error", "status"), [(OperationalError, 503), (ZeroDivisionError, 500)])
def test_a_page_gives_503_only_when_the_database_is_down(admin, path, error, status):
    def fail(*_):
        raise error

    admin.raise_request_exception = False
    with connection.execute_wrapper(fail):
        assert admin.get(path).status_code == status


@pytest.mark.parametrize(("free_mib", "status"), [(7, 503), (8, 200)])
def test_on_sqlite_a_nearly_full_disk_is_not_ready(client, monkeypatch, free_mib, status):
    monkeypatch.delenv("KQ_DATABASE_URL", raising=False)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(total=2**30, free=free_mib * 2**20))

    assert client.get("/readyz").status_code == status


def test_an_unknown_host_is_told_which_setting_to_change(client):
    reply = client.get("/", headers={"Host": "other.invalid"})
    assert (reply.status_code, b"KQ_ALLOWED_HOSTS" in reply.content) == (400, True)


@pytest.mark.parametrize("path", ["css/frame.css", "django_htmx/htmx-2.min.js", "admin/css/base.css"])
def test_static_files_are_served_without_being_collected(client, path):
    reply = client.get(f"/static/{path}")
    assert (reply.status_code, bool(b"".join(reply.streaming_content))) == (200, True)


def test_an_https_address_gives_settings_that_pass_the_deployment_check(command):
    oidc = {
        "KQ_OIDC_ISSUER": "https://id.invalid",
        "KQ_OIDC_CLIENT_ID": "queues",
        "KQ_OIDC_ROLES": "*=viewer",
    }
    done = command(
        "check", "--deploy", "--fail-level=WARNING", KQ_PUBLIC_URL="https://queues.invalid/", **oidc
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"KQ_PUBLIC_URL": "queues.invalid"}, "KQ_PUBLIC_URL"),
        ({"KQ_PUBLIC_URL": "https://queues.invalid/below"}, "KQ_PUBLIC_URL"),
        ({"KQ_OIDC_ISSUER": "https://id.invalid", "KQ_OIDC_CLIENT_ID": "queues"}, "KQ_OIDC_ROLES"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(command, settings, named):
    [line] = command("check", **settings).stderr.splitlines()
    assert named in line
