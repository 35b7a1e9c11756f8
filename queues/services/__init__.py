"""What people can do. Pages, the API, the admin, commands and tasks all come through here.

A service checks the actor and the input, writes in one transaction, records an event and tells the leader.
It raises Django's `ValidationError` (keyed by field) or `PermissionDenied`, or one of `errors`.
"""
