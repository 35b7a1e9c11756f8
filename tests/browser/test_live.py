from playwright.sync_api import expect

from tests.browser.visitor import sign_in


def test_an_update_keeps_focus_ticks_typing_selected_text_and_scroll(new_tenant, stack, page):
    tenant = new_tenant("busy", held=True)
    for name in ("b", "c", "d", "e"):
        tenant.waits(tenant.job(name), "QueueHeld")
    page.set_viewport_size({"width": 1200, "height": 400})
    page.goto("/workloads/?queue=busy&state=pending&ordering=-priority")
    for name in ("b", "c"):
        page.get_by_label(f"Select busy/{name}-job").check()
    page.get_by_label("Why").fill("half typ")
    link = page.get_by_role("link", name="d", exact=True)
    link.focus()
    link.evaluate("link => getSelection().selectAllChildren(link)")
    page.evaluate("scrollTo(0, 60)")

    # One row arrives, the focused one goes to the top, and a ticked one leaves.
    tenant.job("a", annotations={"karmada-queues/priority": "-1"})
    stack.api("POST", "workloads/busy/d-job/priority/", {"priority": 5})
    stack.api("POST", "workloads/busy/c-job/release/", {"force": True})
    expect(page.locator("tbody tr:not(.departed) th a")).to_have_text(["d", "e", "b", "a"])

    expect(link).to_be_focused()
    assert page.evaluate("[getSelection().toString(), scrollY]") == ["d", 60]
    expect(page.locator("tbody :checked")).to_have_count(2)
    expect(page.get_by_label("Why")).to_have_value("half typ")


def test_a_half_typed_action_outlives_the_state_that_offered_it(new_tenant, stack, page):
    tenant = new_tenant("typing", held=True)
    tenant.waits(tenant.job("one"), "QueueHeld")
    page.goto("/workloads/typing/one-job/")
    page.locator("#action-priority summary").click()
    page.get_by_label("Priority").fill("12")
    stack.api("POST", "queues/typing/resume/")
    expect(page.locator("#heading .badge")).to_have_text("running")
    expect(page.locator("#action-release")).to_have_count(0)
    page.keyboard.type("3")
    expect(page.get_by_label("Priority")).to_have_value("123")


def test_a_page_waits_as_long_as_the_server_says(page):
    def answer(route):
        route.fulfill(status=204, headers={"KQ-Stamp": "same", "KQ-Pause": "1234"})

    page.add_init_script(
        "const later = setTimeout; window.delays = [];"
        "window.setTimeout = (call, delay) => (delays.push(delay), later(call, delay));"
    )
    page.route("**/pulse/", answer)
    page.goto("/queues/_new/")
    page.wait_for_function("() => delays.includes(1234000)")


def test_a_lost_connection_is_shown_until_it_is_back(page):
    page.context.set_offline(True)
    expect(page.get_by_text("Connection lost.")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("Connection lost.")).to_be_hidden()


def test_an_ended_login_is_shown_and_the_form_can_be_saved_after_signing_in_again(stack, page):
    page.goto("/queues/_new/")
    page.get_by_label("Name", exact=True).fill("patient")
    page.context.clear_cookies(name="sessionid")
    expect(page.get_by_text("Your login has ended.")).to_be_visible()
    sign_in(page.context.new_page())
    page.bring_to_front()
    expect(page.get_by_text("Your login has ended.")).to_be_hidden()
    page.get_by_role("button", name="Create the queue").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("patient")


def test_the_keyboard_finds_a_workload_and_a_chosen_theme_lasts(research, page):
    page.get_by_role("button", name="Theme").press("Enter")
    page.keyboard.type("/evaluate\n")
    expect(page.locator("tbody th a")).to_have_text(["evaluate"])
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_a_preview_that_fails_does_not_leave_the_last_answer(research, page):
    page.goto("/queues/research/")
    page.get_by_label("What if its capacity were").fill("cpu: 10")
    expect(page.locator("#preview")).to_contain_text("Releases 2 waiting jobs now.")
    page.route("**/what-if/preview/", lambda route: route.fulfill(status=500))
    page.get_by_label("What if its capacity were").fill("cpu: 5")
    expect(page.locator("#preview")).to_have_text("The preview failed. Change a value to try again.")
