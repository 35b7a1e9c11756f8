import html
import re

from dashboard.cli import demo_usage
from queues.models import Federation
from queues.models.usage import Price
from tests import rows, usage
from tests.pages.reading import errors, form_values, source, words
from tests.usage import GPU

JANUARY = "/usage/?from=2021-01-01&to=2021-02-01"


def link(response, text):
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>{text}</a>', source(response))[1])


def test_the_page_shows_a_period_and_drills_down_to_workloads(admin):
    usage.terms("research", "2021-01-01T00:00", "2021-01-01T10:00", guarantee={GPU: 2})
    usage.interval("2021-01-01T00:00", "2021-01-01T10:00", {GPU: 3, "cpu": 1}, workload="team/big-job")
    usage.interval("2021-01-02T00:00", "2021-01-02T01:00", {GPU: 1}, queue="batch", readiness="never")
    usage.event("2021-01-01T00:00", "released", 120)
    usage.price(GPU, "2", "2021-01-01")
    usage.sum_until("2021-01-03T00:00")

    page = admin.get(JANUARY)
    assert "31.0 GPU-hours 10.0 borrowed 1.00 never ready 62.00 cost" in words(page)
    assert "research 30.0 150% of 20.0 10.0 60.00 * 1 2m 2m" in words(page)
    assert "not in the cost: cpu" in words(page) and "2021-01-02, batch: 1.00" in words(page)
    assert "Made up" not in words(page)

    workloads = admin.get(link(page, "research"))
    assert "team/big-job 30.0 10.0" in words(workloads) and "batch" not in words(workloads)
    assert '"team/big-job",60.000000,10.0,30.0' in source(admin.get(link(workloads, "Export CSV")))
    one_day = admin.get(link(admin.get(f"{JANUARY}&group_by=day&then_by=pool"), "2021-01-02"))
    assert "Total 1.00" in words(one_day)


def test_a_bad_period_is_explained_beside_what_was_typed(admin):
    page = admin.get("/usage/?from=soon&tz=Mars")
    assert (page.status_code, set(errors(page)), form_values(page)["from"]) == (400, {"from", "tz"}, "soon")
    assert "no time zone" in words(admin.get("/usage.csv?tz=Mars"))
    assert "Nothing was used in this period" in words(admin.get("/usage/"))


def test_an_admin_adds_corrects_and_deletes_a_price(admin, sign_in):
    typed = form_values(admin.get("/usage/prices/new/")) | {"resource": "cpu", "per_hour": "0,04"}
    assert set(errors(admin.post("/usage/prices/new/", typed))) == {"per_hour"}
    assert "cpu any 0.04 core" in words(
        admin.post("/usage/prices/new/", typed | {"per_hour": ".04"}, follow=True)
    )
    path = f"/usage/prices/{Price.objects.get().pk}/"
    admin.post(path, form_values(admin.get(path)) | {"per_hour": "0.05"})
    assert Price.objects.get().per_hour == "0.05"
    assert sign_in("viewer").post(path, {"delete": ""}).status_code == 403
    sign_in("admin").post(path, {"delete": ""})
    assert not Price.objects.exists()


def test_the_federations_form_sets_the_order_and_its_half_life(admin):
    typed = form_values(admin.get("/federation/"))
    admin.post("/federation/", typed | {"order": "usage-share"})
    assert (Federation.load().order, Federation.load().usage_half_life_seconds) == ("usage-share", 7 * 86400)
    admin.post("/federation/", form_values(admin.get("/federation/")) | {"usage_half_life_seconds": "36h"})
    assert Federation.load().usage_half_life_seconds == 36 * 3600


def test_the_demos_month_is_labelled_as_made_up(admin):
    rows.queue(capacity={"cpu": "8", GPU: "4"}, namespaces=["team"])
    demo_usage.make_up()
    page = admin.get("/usage/" + link(admin.get("/usage/"), "Last 30 days") + "&group_by=workload")
    assert "Made up." in words(page) and "team/made-up-" in words(page) and "unpriced" not in words(page)
    assert "in GPU-hours" in words(page)
    assert "made-up-usage" in admin.get(link(page, "Export CSV"))["Content-Disposition"]
