"""What becomes of existing work when queues are made and deleted, and that what-if foretells it."""


def test_a_queue_that_takes_over_running_work_limits_its_growth(stack, tenant):
    tenant.runs(web := tenant.deployment("web", 2))
    stack.queue("own", capacity={"cpu": "2"}, namespaces=[tenant.name])
    tenant.shows(web, queue="default", routed_queue="own", flags=["ChargedElsewhere"])

    stack.api("PATCH", "queues/own/", {"move_running": True})

    tenant.shows(web, queue="own", routed_queue="", flags=[])
    tenant.scale(web, 10)
    tenant.shows(web, queue="own", reason="NeverFits")
    assert tenant.placed(web) == 2


def test_a_change_of_namespaces_releases_just_what_its_preview_promised(stack, tenant):
    stack.api("PATCH", "queues/default/", {"capacity": {"cpu": "0"}})
    plain, named = tenant.job("plain"), tenant.job("named", queue="default")
    for job in (plain, named):
        tenant.waits(job, "NeverFits")
    queue = {"name": "own", "namespaces": [tenant.name]}

    answer = stack.api("POST", "what-if/", {"queues": [queue]})
    stack.queue(**queue)

    assert [each["workload"] for each in answer["released"]] == [f"{tenant.name}/{plain}"]
    tenant.runs(plain)
    tenant.waits(named, "NamespaceNotAllowed", home="own")


def test_work_stays_held_when_its_queues_hold_and_namespaces_follow_it(stack, tenant):
    stack.queue("old", namespaces=[tenant.name], held=True)
    stack.queue("heir", namespaces=["another"])
    tenant.waits(before := tenant.job("before"), "QueueHeld")

    stack.api("DELETE", "queues/old/?move_to=heir&move_namespaces=true&move_hold=true")

    for job in (before, tenant.job("after")):
        tenant.waits(job, "QueueHeld", queue="heir")
