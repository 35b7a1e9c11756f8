"""Workloads at zero replicas: their status, schedules and idle rules."""
