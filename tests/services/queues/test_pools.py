from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import connection

from queues.models import Federation, Pool, Queue
from queues.services.edits import editing
from queues.services.errors import Conflict, Stale
from queues.services.queues import declarative, definitions, hints, pools
from tests import rows
from tests.services.support import ADMIN, MANAGER, refused, trail

pytestmark = pytest.mark.django_db


@pytest.fixture
def gpus():
    rows.pool("h100")
    rows.pool("a100")


def create(name="research", **values):
    return definitions.create(actor=ADMIN, values={"name": name, **values})


def test_each_edit_tells_the_leader_and_is_recorded():
    before = Federation.load().revision
    pools.create(actor=ADMIN, values={"name": "eu", "selector": "region=eu"})
    pools.update(actor=ADMIN, name="eu", values={"selector": " 'region in (eu,  uk)'\r\n"}, version=1)
    pools.delete(actor=ADMIN, name="eu")
    assert Federation.load().revision == before + 3
    assert trail() == [
        ("ada", "pool created", "", "eu: selector region=eu"),
        ("ada", "pool changed", "", "eu: selector region=eu to region in (eu, uk)"),
        ("ada", "pool deleted", "", "eu: selector region in (eu, uk)"),
    ]


def test_only_an_admin_edits_pools(gpus):
    for edit in (
        lambda: pools.create(actor=MANAGER, values={"name": "eu", "selector": "region=eu"}),
        lambda: pools.update(actor=MANAGER, name="h100", values={"selector": "gpu"}),
        lambda: pools.delete(actor=MANAGER, name="h100"),
    ):
        with refused(PermissionDenied, "Only an admin"):
            edit()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"name": "h100"}, "already a pool"),
        ({"name": "H200"}, "lower-case"),
        ({"name": "a@b"}, "lower-case"),
        ({"selector": ""}, "Give a label selector"),
        ({"selector": " , "}, "Give a label selector"),
        ({"selector": {"gpu": "h100"}}, "as text"),
        ({"selector": "gpu: h100"}, "is not a label selector"),
        ({"selector": "a," * 100_000}, "at most 1000 characters"),
    ],
)
def test_a_bad_pool_is_refused(gpus, values, cause):
    with refused(ValidationError, cause):
        pools.create(actor=ADMIN, values={"name": "eu", "selector": "region=eu", **values})


def test_a_pool_is_not_renamed_nor_edited_from_a_stale_form(gpus):
    with refused(ValidationError, "cannot be renamed"):
        pools.update(actor=ADMIN, name="h100", values={"name": "h200"})
    pools.update(actor=ADMIN, name="h100", values={"selector": "gpu"})
    with refused(Stale, "Someone else changed the pool h100"):
        pools.update(actor=ADMIN, name="h100", values={"selector": "!gpu"}, version=1)


def test_the_number_of_pools_is_limited(gpus, monkeypatch):
    monkeypatch.setattr(pools, "MAX_POOLS", 2)
    with refused(Conflict, "at most 2 pools"):
        pools.create(actor=ADMIN, values={"name": "eu", "selector": "region=eu"})


@pytest.mark.parametrize(
    "values", [{"capacity": "cpu@h100: 0"}, {"guarantee": "cpu@h100: 1"}, {"pools": ["a100", "h100"]}]
)
def test_a_pool_that_a_queue_names_cannot_be_deleted(gpus, values):
    (field,) = values
    create(**values)
    with refused(Conflict, f"named by research ({field})"):
        pools.delete(actor=ADMIN, name="h100")
    definitions.update(actor=ADMIN, name="research", values={field: ""})
    pools.delete(actor=ADMIN, name="h100")
    assert Pool.names() == ["a100"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("deletion_first", [True, False])
def test_of_a_deletion_and_a_queue_that_race_the_second_is_refused(gpus, monkeypatch, deletion_first):
    edits = [lambda: create(pools=["h100"]), lambda: pools.delete(actor=ADMIN, name="h100")]
    first, second = edits[::-1] if deletion_first else edits
    at_the_lock = Event()

    def announced():
        at_the_lock.set()
        return editing()

    def on_its_own_connection():
        with closing(connection):
            second()

    with ThreadPoolExecutor(1) as thread:
        # The second does all that it does before taking the lock while the first is not yet committed.
        with editing():
            first()
            monkeypatch.setattr(definitions if deletion_first else pools, "editing", announced)
            late = thread.submit(on_its_own_connection)
            assert at_the_lock.wait(30)
        assert isinstance(late.exception(), ValidationError if deletion_first else Conflict)
    assert ("h100" in Pool.names()) == Queue.objects.filter(name="research").exists() != deletion_first


def test_a_pool_that_the_federation_names_cannot_be_deleted(gpus):
    definitions.update_federation(actor=ADMIN, values={"capacity": "cpu@h100: 4"})
    with refused(Conflict, "named by the federation (capacity)"):
        pools.delete(actor=ADMIN, name="h100")
    with refused(ValidationError, "no pool named tpu"):
        definitions.update_federation(actor=ADMIN, values={"capacity": "cpu@tpu: 4"})


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"capacity": "gpu@h10: 1"}, "did you mean nvidia.com/gpu@h100?"),
        ({"capacity": "gpu@a100: 1"}, "did you mean nvidia.com/gpu@a100?"),
        ({"capacity": "cpu@h10: 1"}, "cpu@h10: there is no pool named h10; did you mean cpu@h100?"),
        ({"guarantee": "cpu@100: 1"}, "did you mean cpu@a100 or cpu@h100?"),
        ({"capacity": "cpu@tpu: 1"}, "the pools are a100 and h100."),
        ({"capacity": "cpu@: 1"}, "write a resource, @ and a pool's name"),
        ({"capacity": "cpu@h100@a100: 1"}, "write a resource, @ and a pool's name"),
        ({"capacity": "@h100: 1"}, "not a resource name"),
        ({"capacity": "cpu@h100: 1, CPU @ H100: 2"}, "given twice"),
        ({"capacity": "nvidia.com/gpu@h100: 0.5"}, "not a whole number"),
        ({"pools": "h1000"}, "did you mean h100?"),
    ],
)
def test_a_misspelt_name_is_refused_with_what_was_probably_meant(gpus, values, cause):
    with refused(ValidationError, cause):
        create(**values)


def test_amounts_in_a_pool_are_read_as_the_resource_is(gpus):
    queue = create(capacity="CPU @ H100 = 1.5\r\nrequests.memory@a100: 2Gi", pools="H100, a100 h100")
    assert queue.limits == {"cpu@h100": 1500, "memory@a100": 2 * 2**30}
    assert queue.pools == ["h100", "a100"]
    assert "Did you mean 500m?" in next(hints.of_amounts({"cpu@h100": "500M"}))


def test_a_guarantee_in_a_pool_is_bounded_by_that_pool_and_by_the_plain_capacities(gpus):
    with refused(ValidationError, "cpu@h100: the guarantee of a (3) is more than the capacity of a (2)"):
        create("a", capacity="cpu@h100: 2", guarantee="cpu@h100: 3")
    with refused(ValidationError, "cpu: the guarantees of a (3 in h100) and a (2 in a100) come to 5"):
        create("a", capacity="cpu: 4", guarantee="cpu@h100: 3, cpu@a100: 2")

    create("dept", capacity="cpu: 8")
    # Its 3 in the pool are part of its 4.
    create("a", parent="dept", guarantee="cpu: 4, cpu@h100: 3")
    with refused(ValidationError, "b (5 in a100) and a (4) come to 9, more than the capacity of dept (8)"):
        create("b", parent="dept", guarantee="cpu@a100: 5")
    create("b", parent="dept", guarantee="cpu@a100: 4")
    with refused(ValidationError, "more than the capacity of the federation (7)"):
        definitions.update_federation(actor=ADMIN, values={"capacity": "cpu: 7"})


def test_a_queue_must_be_left_some_pool_by_its_ancestors(gpus):
    create("dept", pools=["h100", "a100"])
    create("group", parent="dept")
    create("team", parent="group", pools=["a100"])
    with refused(ValidationError, "team could use no pool: the pools of team (a100) and dept (h100)"):
        definitions.update(actor=ADMIN, name="dept", values={"pools": ["h100"]})


def test_a_file_sets_and_exports_a_queues_pools(gpus):
    declarative.apply(actor=ADMIN, raw=b"queues:\n- {name: a, pools: [h100, a100], capacity: {cpu@h100: 2}}")
    assert Queue.objects.get(name="a").pools == ["h100", "a100"]
    exported = declarative.export(ADMIN)["queues"][0]
    assert (exported["pools"], exported["capacity"]) == (["h100", "a100"], {"cpu@h100": "2"})
