"""Quantities, amounts of resources, and the quota tree that compares them with capacities."""
