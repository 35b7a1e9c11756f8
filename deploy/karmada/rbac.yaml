# Apply this to Karmada's API server, not to the host cluster. docs/security.md explains each rule.
apiVersion: v1
kind: Namespace
metadata:
  name: karmada-queues
  labels:
    namespace.karmada.io/skip-auto-propagation: "true"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: karmada-queues
  namespace: karmada-queues
---
apiVersion: v1
kind: Secret
metadata:
  name: karmada-queues-token
  namespace: karmada-queues
  annotations:
    kubernetes.io/service-account.name: karmada-queues
type: kubernetes.io/service-account-token
---
# Enough for KQ_OBSERVE_ONLY.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: karmada-queues-observe
rules:
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings, clusterresourcebindings]
    verbs: [get, list, watch]
  - apiGroups: [policy.karmada.io]
    resources: [propagationpolicies, clusterpropagationpolicies]
    verbs: [get, list, watch]
  - apiGroups: [policy.karmada.io]
    resources: [overridepolicies, clusteroverridepolicies]
    verbs: [list, watch]
  - apiGroups: [cluster.karmada.io]
    resources: [clusters]
    verbs: [list, watch]
  - apiGroups: [config.karmada.io]
    resources: [resourceinterpretercustomizations, resourceinterpreterwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [karmada-queues]
    verbs: [get, list, watch]
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
  # Workloads, for their sizes, labels and annotations, with the runtimes and templates that they refer to.
  # Add your own kinds here. A wildcard would include Secrets.
  - apiGroups: [""]
    resources: [pods, replicationcontrollers]
    verbs: [get, list]
  - apiGroups:
      - apps
      - batch
      - apps.kruise.io
      - batch.volcano.sh
      - flink.apache.org
      - jobset.x-k8s.io
      - kubeflow.org
      - leaderworkerset.x-k8s.io
      - ray.io
      - sparkoperator.k8s.io
      - trainer.kubeflow.org
    resources: ["*"]
    verbs: [get, list]
  - apiGroups: [argoproj.io]
    resources: [workflows, workflowtemplates, clusterworkflowtemplates, rollouts]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: karmada-queues-release
rules:
  # `create` is for dry runs, which prove that the API server reaches the gate.
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings, clusterresourcebindings]
    verbs: [patch, create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # Sleep and wake.
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [patch]
---
# To charge what override policies add. Works hold a copy of everything that is propagated, Secrets included.
# If that is too much, leave out this role's binding: overrides then go uncharged, and `doctor` says so.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: karmada-queues-overrides
rules:
  - apiGroups: [work.karmada.io]
    resources: [works]
    verbs: [get, list, watch]
---
# Only `install` and `uninstall` use this. Kubernetes cannot limit `create` to a name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: karmada-queues-install
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [karmada-queues, karmada-queues-probe]
    verbs: [get, patch, delete]
  # For `install --job-readiness`.
  - apiGroups: [config.karmada.io]
    resources: [resourceinterpretercustomizations]
    verbs: [create]
  - apiGroups: [config.karmada.io]
    resources: [resourceinterpretercustomizations]
    resourceNames: [karmada-queues-job-readiness]
    verbs: [patch, delete]
---
# To stop a workload by its own suspend field. Nothing here binds it, as whoever may patch a workload can change
# what it runs. docs/install.md has the command. Add your own kinds here.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: karmada-queues-preempt
rules:
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, patch]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    verbs: [get, patch]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [get, patch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [get, patch]
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs, rayservices]
    verbs: [get, patch]
  - apiGroups: [sparkoperator.k8s.io]
    resources: [sparkapplications]
    verbs: [get, patch]
---
# For KQ_KUBERNETES_AUTH: to ask whose a token is, and what they may do. Nothing here binds it. docs/access.md has the command.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: karmada-queues-auth
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: karmada-queues-observe
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: karmada-queues-observe}
subjects:
  - {kind: ServiceAccount, name: karmada-queues, namespace: karmada-queues}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: karmada-queues-release
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: karmada-queues-release}
subjects:
  - {kind: ServiceAccount, name: karmada-queues, namespace: karmada-queues}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: karmada-queues-install
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: karmada-queues-install}
subjects:
  - {kind: ServiceAccount, name: karmada-queues, namespace: karmada-queues}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: karmada-queues-overrides
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: karmada-queues-overrides}
subjects:
  - {kind: ServiceAccount, name: karmada-queues, namespace: karmada-queues}
