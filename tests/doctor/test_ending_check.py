from dashboard.doctor import endings
from queues.core.objects.kinds import Ending, Kinds, Rule
from queues.karmada import paths
from queues.karmada.client import Client
from tests.cluster import least_privilege


def test_it_names_each_kind_whose_end_karmada_hides_with_the_remedy(plane):
    ours = Client(least_privilege(plane))
    assert [each.level for each in endings.findings(ours, Kinds())] == ["ok"]

    script = "function ReflectStatus(obj) return {restarts = obj.status.restarts} end"
    customization = {
        "apiVersion": "config.karmada.io/v1alpha1",
        "kind": "ResourceInterpreterCustomization",
        "metadata": {"name": "restarts-only"},
        "spec": {
            "target": {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet"},
            "customizations": {"statusReflection": {"luaScript": script}},
        },
    }
    plane.client.create(paths.CUSTOMIZATIONS, customization)
    by_index = Rule(ending=Ending(path="completedIndexes", values=("0",)))
    job, jobset = endings.findings(ours, Kinds({"Job.batch": by_index}))

    assert "status.completedIndexes of Job.batch" in job.text and "ReflectStatus" in job.remedy
    assert "status.conditions of JobSet" in jobset.text and "restarts-only" in jobset.remedy
