from contextlib import suppress
from datetime import UTC, datetime

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given, settings
from hypothesis import strategies as st

from queues.services import fields
from queues.services.queues.definitions import FEDERATION_FIELDS, QUEUE_FIELDS
from queues.services.workloads.kinds import RULE_FIELDS


@pytest.mark.parametrize(
    ("cleaner", "given", "stored"),
    [
        (fields.priority, " +10 ", 10),
        (fields.priority, 10.0, 10),
        (fields.priority, "1e3", 1000),
        (fields.priority, -(2**31), -(2**31)),
        (fields.queue_name, " Q1\n", "Q1"),
        (fields.capacity, "cpu: 10, memory=32Gi\r\npods 5", {"cpu": "10", "memory": "32Gi", "pods": "5"}),
        (fields.capacity, '{"cpu": "0.5"}', {"cpu": "500m"}),
        (fields.capacity, "", {}),
        (fields.namespaces, "a, b-*;\r\na  c", ["a", "b-*", "c"]),
        (fields.namespaces, None, []),
        (fields.moment, "2030-01-31 18:00+01:00", datetime(2030, 1, 31, 17, tzinfo=UTC)),
        (fields.optional(fields.priority), 0, 0),
        (fields.optional(fields.priority), "", None),
    ],
)
def test_what_people_type_is_stored_in_one_form(cleaner, given, stored):
    assert cleaner(given) == stored


@pytest.mark.parametrize(
    "given", ["1,000", "1.5", "1e99", "1e9999999999", "\u0661", "", None, True, float("nan")]
)
def test_what_is_not_plainly_a_whole_number_is_refused(given):
    with pytest.raises(ValidationError, match="whole number"):
        fields.priority(given)


def test_a_list_of_namespaces_is_limited():
    with pytest.raises(ValidationError, match="at most 1000"):
        fields.namespaces([f"n{number}" for number in range(1001)])


CLEANERS = [
    *QUEUE_FIELDS.values(),
    *FEDERATION_FIELDS.values(),
    *RULE_FIELDS.values(),
    fields.moment,
    fields.note,
]
_scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.text("01.e-m: ,cpu")
_keys = st.sampled_from(["cpu", "memory", "pods"]) | st.text()


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(_scalars | st.lists(_scalars, max_size=3) | st.dictionaries(_keys, _scalars, max_size=3))
def test_any_value_is_refused_or_cleaned_to_one_that_stays_as_it_is(value):
    for cleaner in CLEANERS:
        cleaned = []
        with suppress(ValidationError):
            cleaned.append(cleaner(value))
        assert [cleaner(each) for each in cleaned] == cleaned
