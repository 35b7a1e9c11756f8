"""Samples, counts of waits, and pruning what is old."""
