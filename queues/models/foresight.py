"""Positions and forecasts."""
