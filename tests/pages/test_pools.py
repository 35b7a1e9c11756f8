import pytest

from queues.models import Cluster, Pool
from queues.services.access import COMMAND_LINE
from queues.services.queues import pools as service
from tests import pools, rows
from tests.pages.reading import errors, form_values, source, words

NEW, EDIT = "/pools/_new/", "/pools/h100/edit/"


@pytest.fixture(autouse=True)
def gpus(db):
    pools.populate()


@pytest.mark.parametrize("page", ["/pools/", "/"])
def test_each_pool_shows_its_clusters_and_its_use_against_what_they_offer(admin, page):
    assert "h100 gpu=h100 east , west 1.5 / 128 +1 waiting 0 / 0 2 / 16 +1 waiting" in words(admin.get(page))


def test_a_pools_page_shows_each_queue_against_its_capacity_there(admin):
    shown = words(admin.get("/pools/h100/"))
    assert "ml choice 1 of 2 1.5 no limit +1 waiting 0 no limit 2 / 2 +1 waiting" in shown
    assert admin.get("/pools/h10/").status_code == 404


def test_a_pool_with_no_cluster_and_a_cluster_in_two_are_shown_as_such(admin):
    rows.pool("tpu")
    rows.pool("eastern", "site=east")
    assert "Pools with no cluster No cluster belongs to tpu" in words(admin.get("/"))
    assert "Clusters that match several pools east:" in words(admin.get("/"))
    listed = words(admin.get("/pools/"))
    assert "tpu gpu=tpu no cluster" in listed
    assert "west east matches too, but is in eastern" in listed
    assert "In no pool: plain" in listed
    assert "No cluster belongs to it" in words(admin.get("/pools/tpu/"))
    assert "It matches, but belongs to eastern" in words(admin.get("/pools/h100/"))
    for page in ("/clusters/", "/clusters/east/"):
        assert "eastern overlap It also matches h100" in words(admin.get(page))


@pytest.mark.parametrize(
    "page",
    [
        "/",
        "/queues/",
        "/queues/ml/",
        "/workloads/",
        "/workloads/team/train-job/",
        "/namespaces/",
        "/clusters/east/",
    ],
)
def test_a_part_in_a_pool_is_named_beside_the_whole_only_where_it_has_a_limit(admin, page):
    Cluster.objects.filter(name="east").update(placed={"ml": {"cpu": 1500, "cpu@h100": 1500}})
    shown = words(admin.get(page))
    assert "1.5" in shown
    assert "cpu@" not in shown


def test_workloads_show_their_pool_and_are_filtered_by_it(admin):
    rows.running("elsewhere", charged=pools.in_pool("a100", cpu="1"))
    listed = admin.get("/workloads/?pool=h100")
    assert {row.workload.name for row in listed.context["rows"]} == {"train", "next"}
    assert "1.5 cpu, 2 nvidia.com/gpu in h100" in words(listed)
    assert "Steered into h100" in words(admin.get("/workloads/team/train-job/"))
    exported = source(admin.get("/workloads.csv?pool=a100")).splitlines()
    assert (len(exported), '"cpu: 1, pods: 1"' in exported[1], exported[1][-6:]) == (2, True, '"a100"')


def test_a_queues_page_says_which_pools_it_may_use(admin):
    assert "May use h100 , then a100 In h100 1.5 cpu" in words(admin.get("/queues/ml/"))
    rows.queue("dept", pools=["a100"])
    rows.queue("ml", parent="dept")
    assert "May use a100 As the queues above it allow." in words(admin.get("/queues/ml/"))


def test_a_new_pool_is_previewed_with_or_without_scripts_and_then_created(admin):
    typed = {"name": "b", "selector": "site in (east, old)"}
    for reply in (admin.post("/pools/_preview/", typed), admin.post(NEW, typed | {"preview": ""})):
        shown = words(reply)
        assert "It has 1 cluster: east It offers 64 cpu, 8 nvidia.com/gpu." in shown
        assert "old matches, but belongs to a100" in shown
        assert "east moves from h100 to b." in shown
    assert Pool.names() == ["a100", "h100"]
    assert admin.post(NEW, typed)["Location"] == "/pools/b/"


def test_an_edit_is_previewed_and_a_bad_selector_is_refused_beside_its_field(admin):
    opened = form_values(admin.get(EDIT))
    shown = words(admin.post("/pools/_preview/", opened | {"selector": "site=east"}))
    assert "west leaves h100, and is in no pool." in shown
    refused = admin.post(EDIT, opened | {"selector": "<b>gpu: h100"})
    assert "is not a label selector" in errors(refused)["selector"]
    assert "<b>" not in source(refused)
    assert "already a pool named h100" in words(admin.post("/pools/_preview/", opened | {"version": ""}))


def test_the_second_of_two_editors_is_told(admin):
    opened = form_values(admin.get(EDIT))
    service.update(actor=COMMAND_LINE, name="h100", values={"selector": "site=west"})
    told = admin.post(EDIT, opened | {"selector": "site=east"})
    assert "Its selector is now site=west" in words(told)
    assert admin.post(EDIT, form_values(told)).status_code == 302
    assert Pool.objects.get(name="h100").selector == "site=east"


def test_deleting_says_what_names_the_pool_or_else_where_its_clusters_go(admin):
    assert "named by ml (capacity, pools)" in words(admin.get("/pools/h100/delete/"))
    assert admin.post("/pools/h100/delete/").status_code == 409
    rows.pool("eastern", "site=east")
    assert "east moves from eastern to h100." in words(admin.get("/pools/eastern/delete/"))
    assert admin.post("/pools/eastern/delete/").status_code == 302
    assert Pool.names() == ["a100", "h100"]


def test_djangos_admin_goes_through_the_service(admin):
    assert "not a label selector" in words(
        admin.post("/admin/queues/pool/add/", {"name": "x", "selector": "a b"})
    )
    address = f"/admin/queues/pool/{Pool.objects.get(name='h100').pk}/delete/"
    assert "is named by ml" in words(admin.post(address, {"post": "yes"}, follow=True))
