from datetime import timedelta

from django.utils import timezone

from queues.models import Workload
from tests import rows
from tests.pages.test_workload_list import listed


def test_the_list_opens_on_what_needs_attention_until_it_is_sorted(admin):
    oldest_first = {
        "ended-first": {"state": "finished", "flags": "Unmetered"},
        "ended-last": {"state": "finished"},
        "zero": {"state": "zero"},
        "runs": {"state": "running", "flags": "Adopted"},
        "waits": {},
        "grows": {"placed_replicas": 1},
        "too-large": {"reason": "NeverFits", "flags": "EditHeld"},
        "no-pod": {"state": "running", "flags": "Adopted NotStarted"},
    }
    for name, values in oldest_first.items():
        rows.workload(name, **values)
    counts = dict.fromkeys(("Unmetered", "HeldScaleUp", "NeverFits", "EditHeld", "NotStarted"), 1)
    rows.federation_status(counts=counts, synced_at=timezone.now() + timedelta(hours=1))

    assert " ".join(listed(admin)) == "too-large no-pod grows waits runs zero ended-last ended-first"
    assert listed(admin, "state=running") == ["no-pod", "runs"]
    assert listed(admin, "ordering=since") == list(oldest_first)


def test_pages_list_each_row_once_across_the_parts(admin):
    reasons = ["QueueFull", "NeverFits"]
    Workload.objects.bulk_create(rows.unsaved_workload(f"j{n:03}", reason=reasons[n % 2]) for n in range(120))
    rows.federation_status(counts={"NeverFits": 60})
    assert [name for page in (1, 2, 3) for name in listed(admin, f"page={page}")] == [
        f"j{n:03}" for n in (*range(1, 120, 2), *range(0, 120, 2))
    ]
