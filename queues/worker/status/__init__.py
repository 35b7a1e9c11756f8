"""What the leader reports: workload rows, totals, the audit log and Kubernetes Events."""
