"""The queues themselves: rules, storage, the worker, the gate and the REST API."""
