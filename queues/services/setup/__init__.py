"""The set-up as code: the sections of the file that `apply` reads and `export` writes.

`queues.services.queues.declarative` applies them, in one transaction.
"""
