"""Read-only views that the pages and the API share."""
