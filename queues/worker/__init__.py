"""The leader: the one Celery worker that follows Karmada and releases work."""
