import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from queues.core.quota import quantities
from queues.core.quota.quantities import QuantityError


@pytest.mark.parametrize(
    ("resource", "text", "amount"),
    [
        ("cpu", "500m", 500),
        ("cpu", ".5", 500),
        ("cpu", "+2.", 2000),
        ("cpu", "100u", 1),
        ("cpu", "1E", 10**21),
        ("cpu", "1E3", 10**6),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "1G", 10**9),
        ("memory", "1288490188800m", 1288490189),
        ("memory", "12e-1", 2),
        ("pods", "1k", 1000),
        ("nvidia.com/gpu", "9223372036854775807", 2**63 - 1),
    ],
)
def test_a_quantity_is_exact_and_rounds_up(resource, text, amount):
    assert quantities.parse(resource, text) == amount


@pytest.mark.parametrize(
    "text",
    ["", "1K", "NaN", "inf", "1 Gi", "1_000", "1gi", "0x10", "1e", "1.2.3", "Gi", "\u0663", "1\n", "-1"],
)
def test_what_kubernetes_refuses_is_refused(text):
    with pytest.raises(QuantityError):
        quantities.parse("memory", text)


@pytest.mark.parametrize("text", ["1e9999999999", "1e-9999999999", "9" * 5000])
def test_a_huge_number_is_refused_before_it_is_computed(text):
    with pytest.raises(QuantityError, match="at most"):
        quantities.parse("cpu", text)


@settings(derandomize=True, database=None)
@given(
    st.sampled_from(["cpu", "memory", "pods"]),
    st.integers(0, 2**20),
    st.sampled_from([1, 1000, 2**20, 10**18]),
)
def test_an_amount_is_written_so_that_it_reads_back(resource, number, unit):
    assert quantities.parse(resource, quantities.to_text(resource, number * unit)) == number * unit


@pytest.mark.parametrize(
    ("resource", "amount", "text", "words"),
    [
        ("cpu", 1500, "1500m", "1.5"),
        ("cpu", 2_000_000, "2000", "2000"),
        ("cpu", 0, "0", "0"),
        ("memory", 2**30, "1Gi", "1Gi"),
        ("memory", 10**9, "1G", "1G"),
        ("memory", 3 * 2**29, "1536Mi", "1.5Gi"),
        ("memory", 10 * 2**30 + 1, "10737418241", "10Gi"),
    ],
)
def test_amounts_are_spelt_as_people_spell_them(resource, amount, text, words):
    assert (quantities.to_text(resource, amount), quantities.to_words(resource, amount)) == (text, words)
