"""Operators' actions on workloads, and their rules for kinds."""
