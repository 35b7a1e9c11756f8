import random
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from queues.api.framework import slices
from queues.api.framework.filters import WorkloadFilter
from queues.models import Workload
from queues.models.forecast import Prospect
from tests import rows

pytestmark = pytest.mark.django_db


@pytest.fixture
def mixed():
    """Some have a position; some had one for an earlier wait or another queue; two share each."""
    chance = random.Random(7)
    workloads = Workload.objects.bulk_create(
        rows.unsaved_workload(
            f"job{number}",
            queue=chance.choice("ab"),
            priority=chance.randrange(3),
            **chance.choice([{}, {}, {}, {"reason": "Gated"}, {"state": "running"}]),
        )
        for number in range(120)
    )
    Prospect.objects.bulk_create(
        Prospect(
            workload=each,
            queue=chance.choice([each.queue] * 5 + ["c"]),
            since=each.since - timedelta(seconds=chance.random() < 0.2),
            position=chance.choice([number // 2] * 5 + [None]),
            made=0,
        )
        for number, each in enumerate(chance.sample(workloads, 100))
    )


@pytest.mark.parametrize("ordering", ["", "position", "-position", "-priority"])
@pytest.mark.parametrize("narrowed", [{}, {"queue": "a"}, {"state": "running"}, {"search": "job1"}])
def test_the_pages_of_a_long_list_add_up_to_the_list(mixed, ordering, narrowed):
    found = WorkloadFilter({"ordering": ordering, **narrowed}, Workload.objects.all()).qs

    pages = [slices.between(found, start, start + 7, at_least=slices.MANY + 1) for start in range(0, 126, 7)]

    assert [row for page in pages for row in page] == list(found) != []


def test_a_full_page_by_position_is_one_query_that_starts_from_the_positions(mixed):
    found = WorkloadFilter({"ordering": "position"}, Workload.objects.all()).qs

    with CaptureQueriesContext(connection) as queries:
        slices.between(found, 0, 7, at_least=slices.MANY + 1)

    [query] = queries
    assert 'FROM "queues_prospect"' in query["sql"]
