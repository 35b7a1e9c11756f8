#!/usr/bin/env python
"""The same as `karmada-queues`, which also passes Django's own commands on."""

from dashboard.cli import main

if __name__ == "__main__":
    main()
