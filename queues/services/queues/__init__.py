"""Defining queues: one at a time, or from a file."""
