class UserError(Exception):
    """A problem that the person at the command line can mend. It is shown as one line."""
