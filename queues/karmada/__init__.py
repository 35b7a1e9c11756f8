"""Everything that talks to Karmada's API server."""
