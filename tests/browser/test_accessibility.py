import pytest
from axe_playwright_python.sync_playwright import Axe

PAGES = [
    "/",
    "/queues/",
    "/queues/research/",
    "/queues/research/edit/",
    "/queues/research/hold/",
    "/workloads/?search=research",
    "/workloads/research/train-job/",
    "/what-if/?about=queue&name=research&capacity=cpu:7",
    "/namespaces/",
    "/clusters/",
    "/pools/",
    "/pools/_new/?selector=!gpu",
    "/policies/",
    "/holds/",
    "/events/?queue=research&after=never",
    "/events/?queue=research",
    "/users/",
    "/users/new/",
    "/tokens/",
    "/zero/",
    "/zero/schedules/",
    "/zero/schedules/new/",
    "/zero/idle-rules/new/",
    "/zero/kinds/",
]
# What is folded away is looked at too.
UNFOLD = """() => {
  for (const each of document.querySelectorAll("details")) each.open = true;
  document.querySelector("tbody [type=checkbox]")?.click();
}"""


def findings(page):
    page.evaluate(UNFOLD)
    found = Axe().run(page).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    too_wide = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    return [(each["id"], each["nodes"][0]["html"]) for each in serious] + ["too wide"] * too_wide


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_no_page_has_a_serious_axe_finding_or_is_wider_than_the_screen(research, page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    found = {}
    for address in PAGES:
        assert page.goto(address).ok
        found[address] = findings(page)
    page.context.clear_cookies()
    page.goto("/")
    found["sign-in"] = findings(page)
    assert {address: each for address, each in found.items() if each} == {}


def test_a_long_name_pushes_no_column_out_of_sight(new_tenant, page):
    name = "a" * 63
    tenant = new_tenant(name, capacity={"cpu": "4"})
    service = tenant.deployment(name[:50], 1)
    tenant.runs(service)
    tenant.scale(service, 0)
    tenant.shows(service, state="zero")
    page.set_viewport_size({"width": 1280, "height": 800})
    for address in ("/zero/", "/namespaces/", "/workloads/", "/queues/", "/events/"):
        page.goto(address)
        table = page.locator(".scroll", has_text=name)
        assert table.evaluate("box => box.scrollWidth - box.clientWidth") == 0, address
