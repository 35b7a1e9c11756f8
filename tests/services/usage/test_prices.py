from datetime import date

import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from queues.models import Event
from queues.models.usage import Price
from queues.services.access import COMMAND_LINE, Actor
from queues.services.usage import prices

pytestmark = pytest.mark.django_db

CPU = {"resource": "cpu", "per_hour": "2.50", "since": "2030-01-01"}


def save(price=None, **values):
    return prices.save(actor=COMMAND_LINE, values=values if price else CPU | values, price=price)


@pytest.mark.parametrize(
    "typed",
    [
        {"resource": " CPU ", "per_hour": 2.5, "since": date(2030, 1, 1)},
        {"resource": "requests.cpu", "per_hour": " 25e-1", "since": "2030-01-01t05:45+05:45", "pool": ""},
        {"per_hour": "2.500", "since": "2030-01-01 00:00:00Z", "pool": None},
    ],
)
def test_a_price_is_the_same_however_it_is_typed(typed):
    assert prices.PriceInput(save(**typed)).data == CPU | {"pool": None}


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("resource", "gpu", "did you mean nvidia.com/gpu"),
        ("resource", "cpu@h100", "its pool as pool"),
        *(("per_hour", bad, "no currency") for bad in ("$2", "2,50", -1, "NaN", True, "1e99", "1e-10", None)),
        *(
            ("since", bad, "midnight UTC")
            for bad in ("31.01.2030", "2030-01-01T10:00", "2030-01-01T10:07Z", 5)
        ),
        ("pool", "a b", "pool's name"),
    ],
)
def test_bad_input_is_refused_with_its_cause(field, value, cause):
    with pytest.raises(ValidationError) as refused:
        save(**{field: value})
    assert cause in refused.value.message_dict[field][0] and not Price.objects.exists()


def test_two_prices_cannot_start_together_but_one_can_be_corrected():
    first = save()
    with pytest.raises(ValidationError, match="already has a price from 2030-01-01"):
        save(per_hour=3)
    assert save(first, per_hour=3).per_hour == "3.00"
    assert "2.50 an hour from 2030-01-01, to cpu at 3.00" in Event.objects.get(action="price corrected").text


def test_only_an_admin_changes_prices():
    with pytest.raises(PermissionDenied):
        prices.save(actor=Actor("vera"), values=CPU)
    with pytest.raises(PermissionDenied):
        prices.delete(actor=Actor("vera"), price=save())
