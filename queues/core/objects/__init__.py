"""Karmada's objects, each read once from JSON into a frozen value."""
