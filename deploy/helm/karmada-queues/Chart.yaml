apiVersion: v2
name: karmada-queues
description: Job queues for Karmada. Install it in a host cluster, not in Karmada's API server.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
