"""A file's idle rules are checked by a real Karmada API server and a real Prometheus."""

import pytest

from queues.services.zero import idle
from tests import rows
from tests.services.setup.support import apply, problems
from tests.services.support import ADMIN

pytestmark = pytest.mark.usefixtures("clock")


def test_prometheus_judges_the_query_and_karmada_the_method(web, address):
    idle.set_address(actor=ADMIN, url=address)
    file = "idle_rules:\n- workload: {}\n  query: {}".format
    [bad_query] = problems(file(web.row.key, "sum("))
    assert bad_query.startswith(f"line 3: idle rule {web.row.key}: query: Prometheus says")
    [bad_method] = problems(file(rows.running("train").key, "vector(0)"))
    assert "no scale subresource" in bad_method
    assert apply(file(web.row.key, "vector(0)")) == ([f"create idle rule {web.row.key}"], [])
