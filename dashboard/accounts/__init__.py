"""Signing in, and the pages about accounts."""
