"""Tenants who call the API with their Karmada token. They have no account here: Karmada's RBAC decides."""
