"""The four questions, each answered within two clicks of the front page."""

import re

from playwright.sync_api import expect

from tests.browser.visitor import follow, sign_in


def test_a_tenant_learns_why_a_job_waits_and_when_it_will_run(research, page):
    follow(page, "Workloads")
    follow(page, "train")
    expect(page.locator("#message")).to_have_text("needs 3 cpu; research has 0 of 4 free")
    expect(page.locator("#place")).to_have_text("1 place in its queue")
    expect(page.locator("#eta")).to_contain_text(re.compile(r"in (\d\dm|1h)"))
    expect(page.locator("#binding pre")).to_contain_text("scheduling: true")


def test_an_operator_sees_which_queue_is_full_who_uses_it_and_what_raising_it_does(research, stack, page):
    expect(page.locator("#queue-research")).to_contain_text("full")
    follow(page, "research")
    expect(page.locator("#users")).to_contain_text(re.compile(r"research\s+4\scpu in 1 workload\s+100%"))
    page.get_by_label("What if its capacity were").fill("cpu: 10")
    expect(page.locator("#preview")).to_contain_text("Releases 2 waiting jobs now.")

    page.get_by_role("button", name="Review and save").click()
    expect(page.get_by_role("group", name="cpu", exact=True).get_by_label("Capacity")).to_have_value("10")
    expect(page.locator("#preview")).to_contain_text("Releases 2 waiting jobs now.")
    assert stack.api.get("queues/research/")["capacity"] == {"cpu": "4"}


def test_an_operator_sees_what_is_at_zero_and_what_waking_it_costs(research, page):
    page.get_by_role("link", name=re.compile(r"\d+ at zero")).click()
    row = page.get_by_role("row").filter(has_text="preview")
    expect(row).to_contain_text(re.compile(r"3\scpu"))
    expect(row).to_contain_text("research has 0 of 4 free")


def test_anyone_sees_who_released_held_or_changed_something_and_when(new_tenant, page):
    tenant = new_tenant("audit", capacity={"cpu": "0"})
    binding = tenant.job("urgent")
    tenant.waits(binding, "NeverFits")
    page.goto(f"/workloads/audit/{binding}/")
    page.locator("#action-hold summary").click()
    page.get_by_label("Why").fill("wrong image")
    page.get_by_role("button", name="Hold").click()
    expect(page.locator("#message")).to_have_text("held by operator: wrong image")
    page.locator("#action-release summary").click()
    page.get_by_label("Force it").check()
    page.get_by_role("button", name="Release now").click()
    tenant.runs(binding)

    page.goto("/")
    follow(page, "Events")
    follow(page, "By people")
    rows = page.get_by_role("row").filter(has_text="audit")
    when = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\s+"
    expected = [r"operator\s+release forced", r"operator\s+held.*", r"tests\s+queue created"]
    expect(rows).to_contain_text([re.compile(when + each) for each in expected])


def test_services_sleep_and_wake_in_bulk_with_a_result_for_each(new_tenant, page):
    tenant = new_tenant("night")
    service = tenant.deployment("web", 2)
    tenant.runs(service)
    tenant.runs(tenant.job("backup"))
    page.goto("/workloads/?queue=night")
    page.get_by_label("Select all").check()
    page.get_by_label("Action", exact=True).select_option("sleep")
    # A Job can sleep by a hold, but cannot be scaled.
    page.get_by_label("Method").select_option("scale")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Done for 1 of 2")
    expect(page.get_by_role("row").filter(has_text="backup")).to_contain_text("not done")
    tenant.shows(service, state="zero")

    page.get_by_label("Select night/backup-job").uncheck()
    page.get_by_label(f"Select night/{service}").check()
    page.get_by_label("Action", exact=True).select_option("wake")
    page.get_by_role("button", name="Apply").click()
    tenant.runs(service, replicas=2)


def test_times_are_in_the_browsers_zone_from_the_first_page(browser, stack, research):
    with browser.new_context(base_url=stack.url, timezone_id="Asia/Tokyo") as context:
        page = context.new_page()
        sign_in(page)
        expect(page.locator("time[data-age]").first).to_have_attribute("title", re.compile(" JST$"))
