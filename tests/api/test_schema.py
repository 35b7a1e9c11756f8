import pytest
import schemathesis
from django.core.management import call_command
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from drf_spectacular.generators import SchemaGenerator
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import CHECKS, load_all_checks

from queues.services import accounts
from tests import rows

load_all_checks()
# Not those on which input is accepted: the API takes `"5"` for 5, and its rules say more than a schema can.
DESCRIBED = CHECKS.get_by_names(
    ["status_code_conformance", "content_type_conformance", "response_schema_conformance"]
)
CONFORMANCE = [*CHECKS.get_by_names(["not_a_server_error"]), *DESCRIBED]
EXAMPLES = 6
# Names that exist, or nearly every request would end at a 404.
KNOWN = {"name": "research", "namespace": "team", "binding": "job-job", "kind": "Job.batch"}


def test_the_schema_is_valid_and_drawn_without_guesses(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    assert "/api/v1/workloads/{namespace}/{binding}/release/" in (tmp_path / "schema.yaml").read_text()


@pytest.fixture
def schema():
    rows.queue(capacity={"cpu": "1"})
    rows.workload(queue="research", policy="team/research")
    rows.workload("runs", queue="research", state="running", flags="Adopted")
    rows.workload("idle", kind="Deployment", state="zero")
    rows.federation_status(observe_only=True)
    rows.policy("research")
    rows.namespace("research")
    rows.cluster("research")
    found = schemathesis.openapi.from_dict(SchemaGenerator().get_schema(public=True))
    found.app = get_wsgi_application()
    # As Django's own test client does, so that a request does not close the test's transaction.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield found
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.fixture
def headers():
    return {"Authorization": f"Bearer {accounts.create_token(user=rows.user(role='admin'), name='test')}"}


def fuzz(operation, mode, headers):
    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode))
    def check(case):
        drawn = case.path_parameters or {}
        known = [{name: KNOWN.get(name, 1) for name in drawn}] if drawn else []
        for names in [drawn, *known]:
            case.path_parameters = names
            with transaction.atomic():
                reply = case.call(headers=headers)
                # These read from Karmada, which is not here. The schema must still describe that answer.
                absent = operation.path.endswith(("/size/", "/manifests/")) and reply.status_code == 503
                case.validate_response(reply, checks=DESCRIBED if absent else CONFORMANCE)
                transaction.set_rollback(True)

    check()


def test_generated_requests_get_answers_that_the_schema_describes(schema, headers):
    # Saving Prometheus's address sends it a query, which must never go to a made-up host.
    safe = schema.exclude(path="/api/v1/prometheus/", method=["PUT", "PATCH"])
    operations = [result.ok() for result in safe.get_all_operations()]
    assert [each.method for each in operations if "prometheus" in each.path] == ["get"]
    assert len(operations) > 30
    for operation in operations:
        fuzz(operation, GenerationMode.POSITIVE, headers)
        if operation.body or operation.query:
            fuzz(operation, GenerationMode.NEGATIVE, headers)
