"""What a standby makes of the last leader's reservations."""

import threading

from tests.e2e.stack import eventually


def test_a_release_that_landed_unheard_does_not_pay_for_the_same_growth_again(proxy, new_tenant):
    tenant, killed = new_tenant(), threading.Event()
    stack = tenant.stack
    stack.queue("research", capacity={"cpu": "2"}, namespaces=[tenant.name])
    tenant.runs(tenant.job("filler"))
    sent = proxy.inject("PATCH", "shop-deployment", lambda exchange: (killed.wait(60), exchange.forward()))
    shop = tenant.deployment("shop", 1)
    sent.happens()
    stack.kill("worker")
    killed.set()
    eventually(lambda: tenant.placed(shop) == 1)
    tenant.scale(shop, 2)

    stack.start("worker", KUBECONFIG=proxy.kubeconfig)

    tenant.waits(shop, "QueueFull", wants={"cpu": "1", "pods": "1"})
    assert tenant.placed(shop) == 1
    stack.shows(f"events/?workload={tenant.name}/{shop}&action=released", count=1)
