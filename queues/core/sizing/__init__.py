"""Working out what a workload's pods request, from the workload itself. Start at `reading.read_size`."""
