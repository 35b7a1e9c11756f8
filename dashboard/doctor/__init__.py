"""The checks behind `karmada-queues doctor`. None of them changes anything."""
