"""Stored forecasts, and what-if questions."""
