"""What each cluster's row says is placed on it."""

from queues.karmada import paths
from queues.models import Cluster
from queues.services.workloads import actions
from queues.worker.status import summaries
from tests import builders
from tests.services.support import ADMIN
from tests.worker.memory_karmada import pod_template
from tests.worker.stepped_worker import add_queue, row


def cpus():
    """By cluster and queue."""
    return {
        (cluster.name, queue): amount["cpu"] // 1000
        for cluster in Cluster.objects.all()
        for queue, amount in cluster.placed.items()
    }


def pods_of(karmada, name, queue, cpu=1):
    return {(cluster, queue): count * cpu for cluster, count in karmada.placed(name).items()}


def test_the_sums_follow_work_as_it_starts_grows_changes_queue_and_ends(worker, karmada):
    add_queue(cpu=90)
    karmada.submit("web", 35, kind="Deployment", cpu=2)
    karmada.submit("job", 1, namespace="other")
    karmada.submit("waits", 30)
    worker.settle()
    assert len(karmada.placed("web")) == 2
    assert cpus() == pods_of(karmada, "web", "team", 2) | pods_of(karmada, "job", "default")

    karmada.discard("waits")
    karmada.scale("web", 40)
    karmada.finish("job")
    worker.settle()
    assert (cpus(), sum(cpus().values())) == (pods_of(karmada, "web", "team", 2), 80)

    actions.move(actor=ADMIN, workload=row("web"), queue="default")
    worker.settle()
    assert cpus() == pods_of(karmada, "web", "default", 2)

    karmada.discard("web")
    worker.settle()
    assert [each.placed for each in Cluster.objects.all()] == [{}, {}]


def test_the_sums_follow_replicas_that_move_between_clusters(worker, karmada):
    karmada.submit("web", 4, kind="Deployment")
    worker.settle()
    karmada.edit_binding("web", {"spec": {"clusters": [{"name": "member2", "replicas": 4}]}})
    worker.settle(controllers=False)
    assert cpus() == {("member2", "default"): 4}


def test_replicas_that_are_being_evicted_count_where_they_still_run(worker, karmada):
    karmada.submit("web", 4, kind="Deployment")
    worker.settle()
    evicting = {
        "clusters": [{"name": "member2", "replicas": 4}],
        "gracefulEvictionTasks": [{"fromCluster": "member1", "replicas": 2}],
    }
    karmada.edit_binding("web", {"spec": evicting})
    worker.settle(controllers=False)
    assert cpus() == {("member1", "default"): 2, ("member2", "default"): 4}


def test_a_held_edit_counts_at_the_size_that_runs(worker, karmada):
    add_queue(cpu=4)
    karmada.submit("web", 3, kind="Deployment")
    worker.settle()
    karmada.edit("web", {"spec": {"template": pod_template(5)}})
    worker.settle()
    assert (karmada.cpus("web"), cpus()) == (3, pods_of(karmada, "web", "team"))


def test_the_sums_outlast_a_change_to_the_clusters_and_are_rebuilt_after_a_restart(worker, karmada):
    karmada.submit("web", 1, kind="Deployment")
    worker.settle()
    expected = pods_of(karmada, "web", "default")
    karmada.put(paths.CLUSTERS, builders.cluster("member3"))
    worker.settle(3)
    assert (Cluster.objects.count(), cpus()) == (3, expected)

    Cluster.objects.update(placed={"stale": {"cpu": 9000}})
    worker.restart()
    worker.settle()
    assert cpus() == expected


def test_clusters_past_the_limit_of_a_batch_are_written_in_the_next(worker, karmada, monkeypatch):
    monkeypatch.setattr(summaries, "CLUSTER_SUMS_AT_ONCE", 1)
    karmada.submit("web", 70, kind="Deployment")
    worker.settle()
    worker.settle(3)
    assert (len(cpus()), cpus()) == (2, pods_of(karmada, "web", "default"))
