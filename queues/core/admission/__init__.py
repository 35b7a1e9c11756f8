"""The decision about one workload: its queue, its charge, and whether it waits."""
