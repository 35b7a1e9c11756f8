"""The Django project: settings, pages, Celery and the command line."""
