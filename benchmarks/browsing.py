"""Pages and API lists, fetched as a signed-in browser fetches them."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median

import requests

from benchmarks.product import PASSWORD, Product

PAGES = (
    "/",
    "/queues/",
    "/queues/team0000/",
    "/workloads/",
    "/workloads/?state=pending",
    "/workloads/team0000/job003-job/",
    "/zero/",
    "/namespaces/",
    "/clusters/",
    "/policies/",
    "/events/",
    "/api/v1/queues/",
    "/api/v1/workloads/",
    "/api/v1/workloads/?state=pending",
    "/api/v1/namespaces/",
    "/api/v1/events/",
)
BROWSERS = 20
# As static/js/live.js polls.
POLL_SECONDS, STAMP = 3, "KQ-Stamp"


def sign_in(product: Product) -> requests.Session:
    session = requests.Session()
    session.trust_env = False
    form = session.get(product.stack.url)
    fields = {"login": "tests", "password": PASSWORD, "csrfmiddlewaretoken": session.cookies["csrftoken"]}
    session.post(form.url, data=fields).raise_for_status()
    session.headers["Authorization"] = f"Bearer {product.stack.api.token}"
    return session


def page_seconds(product: Product) -> dict[str, float]:
    session = sign_in(product)

    def timed(page: str) -> float:
        began = time.perf_counter()
        status = session.get(product.stack.url + page, allow_redirects=False).status_code
        if status != 200:
            raise SystemExit(f"{page} answered {status}.")
        return time.perf_counter() - began

    return {page: median(timed(page) for _ in range(5)) for page in PAGES}


@contextmanager
def polling(product: Product) -> Iterator[None]:
    """Browsers left open on the overview, a queue and the waiting workloads."""
    cookies, done = sign_in(product).cookies, threading.Event()

    def poll(number: int) -> None:
        page, stamp = (
            product.stack.url + ("/", "/queues/team0000/", "/workloads/?state=pending")[number % 3],
            "-",
        )
        pause = POLL_SECONDS * number / BROWSERS
        with requests.Session() as session:
            while not done.wait(pause):
                reply = session.get(page, cookies=cookies, headers={STAMP: stamp, "HX-Request": "true"})
                stamp, pause = reply.headers[STAMP], POLL_SECONDS

    with ThreadPoolExecutor(BROWSERS) as pool:
        browsers = [pool.submit(poll, number) for number in range(BROWSERS)]
        try:
            yield
        finally:
            done.set()
        for browser in browsers:
            browser.result()
