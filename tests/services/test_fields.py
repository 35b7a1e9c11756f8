from contextlib import suppress
from datetime import UTC, datetime

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given, settings
from hypothesis import strategies as st

from queues.services import fields
from queues.services.queues.definitions import FederationInput, QueueInput
from queues.services.workloads.kinds import KindInput
from queues.services.zero.idle import IdleRuleInput

QUEUE = QueueInput().fields


@pytest.mark.parametrize(
    ("field", "given", "stored"),
    [
        (QUEUE["priority"], " +10 ", 10),
        (QUEUE["priority"], 10.0, 10),
        (QUEUE["priority"], "1e3", 1000),
        (QUEUE["priority"], -(2**31), -(2**31)),
        (QUEUE["name"], " Q1\n", "Q1"),
        (QUEUE["capacity"], "cpu: 10, memory=32Gi\r\npods 5", {"cpu": "10", "memory": "32Gi", "pods": "5"}),
        (QUEUE["capacity"], '{"cpu": "0.5"}', {"cpu": "500m"}),
        (QUEUE["capacity"], "", {}),
        (QUEUE["namespaces"], "a, b-*;\r\na  c", ["a", "b-*", "c"]),
        (QUEUE["namespaces"], None, []),
        (fields.Moment(), "2030-01-31 18:00+01:00", datetime(2030, 1, 31, 17, tzinfo=UTC)),
        (QUEUE["max_priority"], 0, 0),
        (QUEUE["max_priority"], "", None),
    ],
)
def test_what_people_type_is_stored_in_one_form(field, given, stored):
    assert fields.clean_one(field, given) == stored


@pytest.mark.parametrize(
    "given", ["1,000", "1.5", "1e99", "1e9999999999", "\u0661", "", None, True, float("nan")]
)
def test_what_is_not_plainly_a_whole_number_is_refused(given):
    with pytest.raises(ValidationError, match="whole number"):
        fields.clean_one(QUEUE["priority"], given)


def test_a_list_of_namespaces_is_limited():
    with pytest.raises(ValidationError, match="at most 1000"):
        fields.clean_one(QUEUE["namespaces"], [f"n{number}" for number in range(1001)])


FIELDS = [
    *QUEUE.values(),
    *FederationInput().fields.values(),
    *KindInput().fields.values(),
    fields.Moment(),
    fields.Note(),
]
_scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.text("01.e-m: ,cpu")
_keys = st.sampled_from(["cpu", "memory", "pods"]) | st.text()


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(_scalars | st.lists(_scalars, max_size=3) | st.dictionaries(_keys, _scalars, max_size=3))
def test_any_value_is_refused_or_cleaned_to_one_that_stays_as_it_is(value):
    for field in FIELDS:
        cleaned = []
        with suppress(ValidationError):
            cleaned.append(fields.clean_one(field, value))
        assert [fields.clean_one(field, each) for each in cleaned] == cleaned


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("threshold", "nan", "Give a number"),
        ("threshold", True, "Give a number"),
        ("idle_seconds", "31d", "from 1 second to 30 days"),
        ("query", "up\0", "no control characters"),
    ],
)
def test_a_bad_idle_rule_is_refused_by_field(field, value, cause):
    with pytest.raises(ValidationError) as raised:
        fields.clean({"workload": "shop/web", "query": "up", field: value}, IdleRuleInput)
    assert cause in raised.value.message_dict[field][0]
