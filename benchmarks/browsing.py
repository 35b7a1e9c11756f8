"""Pages and API lists, fetched as a signed-in browser fetches them."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import product as every
from statistics import median

import requests

from benchmarks.product import PASSWORD, Product
from dashboard.pages.polling import LEAST_PAUSE, PAUSE

PAGES = (
    "/",
    "/queues/",
    "/queues/team0000/",
    "/workloads/",
    "/workloads/?state=pending",
    *(
        f"/workloads/?ordering={column}"
        for column in ("name", "queue", "state", "priority", "-since", "position")
    ),
    "/workloads/?state=pending&ordering=priority",
    "/workloads/?state=pending&ordering=position",
    "/workloads/?reason=QueueFull",
    "/workloads/?queue=team0000",
    "/workloads/team0000/job003-job/",
    "/zero/",
    "/namespaces/",
    "/clusters/",
    "/policies/",
    "/policies/-/jobs/",
    "/holds/",
    "/events/",
    "/api/v1/queues/",
    "/api/v1/workloads/",
    "/api/v1/workloads/?state=pending",
    "/api/v1/workloads/?ordering=position",
    "/api/v1/namespaces/",
    "/api/v1/policies/",
    "/api/v1/holds/",
    "/api/v1/clusters/",
    "/api/v1/events/",
)
# Each finds as many rows at every size.
SEARCHES = ("/workloads/?search=job003", "/workloads/?search=team0007/job003", "/workloads/?search=absent")
SAMPLES = 5
BROWSERS = 20
STAMP = "KQ-Stamp"


def sign_in(product: Product) -> requests.Session:
    session = requests.Session()
    session.trust_env = False
    form = session.get(product.stack.url)
    fields = {"login": "tests", "password": PASSWORD, "csrfmiddlewaretoken": session.cookies["csrftoken"]}
    session.post(form.url, data=fields).raise_for_status()
    session.headers["Authorization"] = f"Bearer {product.stack.api.token}"
    return session


def page_seconds(product: Product, lesser: Product) -> dict[str, float]:
    """Each page, from the two in turns."""
    sessions = {"page": (sign_in(product), product), "lesser page": (sign_in(lesser), lesser)}
    times = defaultdict(list)
    for page, _, (side, (session, source)) in every((*PAGES, *SEARCHES), range(SAMPLES), sessions.items()):
        began = time.perf_counter()
        status = session.get(source.stack.url + page, allow_redirects=False).status_code
        times[f"{side} {page}"].append(time.perf_counter() - began)
        if status != 200:
            raise SystemExit(f"{page} answered {status}.")
    return {name: median(each) for name, each in times.items()}


@contextmanager
def polling(product: Product) -> Iterator[list[float]]:
    """Browsers left open on the overview, a queue and the waiting workloads. Gives the pause after each redraw."""
    pauses: list[float] = []
    cookies, done = sign_in(product).cookies, threading.Event()

    def poll(number: int) -> None:
        page, stamp = (
            product.stack.url + ("/", "/queues/team0000/", "/workloads/?state=pending")[number % 3],
            "-",
        )
        pause = LEAST_PAUSE * number / BROWSERS
        with requests.Session() as session:
            while not done.wait(pause):
                reply = session.get(page, cookies=cookies, headers={STAMP: stamp, "HX-Request": "true"})
                stamp, pause = reply.headers[STAMP], float(reply.headers[PAUSE])
                if reply.status_code == 200:
                    pauses.append(pause)

    with ThreadPoolExecutor(BROWSERS) as pool:
        browsers = [pool.submit(poll, number) for number in range(BROWSERS)]
        try:
            yield pauses
        finally:
            done.set()
        for browser in browsers:
            browser.result()
