PASSWORD = "a long enough phrase"


def sign_in(page):
    """By the keyboard alone."""
    page.goto("/accounts/login/")
    page.get_by_label("Username").focus()
    page.keyboard.type("operator")
    page.keyboard.press("Tab")
    page.keyboard.type(f"{PASSWORD}\n")
    page.get_by_role("heading", name="Overview").wait_for()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()
