"""The order in which waiting workloads are released."""
