"""`kubectl queues`: a client of the REST API. It must start quickly, so it imports nothing of the server."""
