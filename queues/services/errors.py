class Conflict(Exception):
    """The request is well formed, but cannot be done as things stand."""


class Stale(Conflict):
    """Someone else changed the object after the caller read it."""


class HasWork(Conflict):
    """A queue cannot be deleted until another takes its work."""


class Unavailable(Exception):
    """Karmada could not be reached, or refused us."""


class Contended(Conflict):
    """Trying again may work."""
