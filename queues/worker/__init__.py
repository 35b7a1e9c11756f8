"""The leader: the one Celery worker that follows Karmada and releases work."""

# The name given to a leader's thread that is stuck in a pass. /healthz fails while there is one.
STALLED = "stalled leader"
