"""Stopping work without destroying it: when, by which method, and what is remembered of each run."""
