"""Storage that fails under a running worker."""

import resource

from tests.e2e.stack import eventually


def test_a_disk_that_takes_no_more_stops_releases_until_it_does(stack, tenant, releases):
    stack.queue("research", capacity={"cpu": "1"}, namespaces=[tenant.name])
    first, second, third = map(tenant.job, ("first", "second", "third"))
    tenant.waits(third, "QueueFull")
    tenant.runs(first)
    worker = stack.processes["worker"].pid
    usual = resource.prlimit(worker, resource.RLIMIT_FSIZE)

    def failures():
        return stack.log("worker").count("the database cannot be used")

    # Every page of the database and of its log lies past this, while the worker's own log can still grow.
    resource.prlimit(worker, resource.RLIMIT_FSIZE, (4096, usual[1]))
    try:
        tenant.finish(first)
        eventually(lambda: failures() >= 3)
        assert releases.names == ["first"]
    finally:
        resource.prlimit(worker, resource.RLIMIT_FSIZE, usual)

    tenant.runs(second)
    tenant.waits(third, "QueueFull")
    assert releases.names == ["first", "second"]
