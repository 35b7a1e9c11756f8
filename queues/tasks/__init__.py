"""Celery's tasks. None is on the release path. The worker and beat import every module in this package."""
