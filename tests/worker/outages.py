"""Steps for a random history in which the database, the watch or the lease fails the worker."""

import itertools
from contextlib import suppress
from functools import partial
from unittest import mock

from django.db import OperationalError, connection
from django.db.models import F

from queues.karmada.client import ApiError
from queues.models import Lease
from queues.worker.lease import LeaseLost


def steps(worker, random):
    """Each with its weight."""
    return {
        lambda: lose_the_database(worker, random.randrange(12)): 1,
        partial(expire_the_watches, worker): 1,
        partial(lead_after_a_takeover, worker): 0.5,
    }


def lose_the_database(worker, queries):
    """After so many queries of a pass, if it makes as many. That ends the term."""
    numbers = itertools.count()

    def fail(execute, sql, *rest):
        # A savepoint stands in for a transaction here, as the whole test is in one.
        if "SAVEPOINT" not in sql and next(numbers) >= queries:
            raise OperationalError("injected")
        return execute(sql, *rest)

    worker.watch()
    try:
        with connection.execute_wrapper(fail):
            worker.run_pass()
    except OperationalError:
        connection.set_rollback(False)
        worker.new_term()


def expire_the_watches(worker):
    with mock.patch.object(worker.karmada, "watch", side_effect=ApiError(410, "injected")):
        worker.watch()


def lead_after_a_takeover(worker):
    """A leader that does not know that it has been replaced must send nothing."""
    Lease.objects.update(epoch=F("epoch") + 1)
    before = len(worker.unsent)
    with suppress(LeaseLost):
        worker.decide()
    assert len(worker.unsent) == before
    worker.new_term()
