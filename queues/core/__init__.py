"""The rules, as plain Python: no Django and no I/O."""
