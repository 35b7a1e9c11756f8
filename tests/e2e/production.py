"""For a stack on PostgreSQL and Valkey."""

import psycopg

from tests.e2e.stack import eventually


def sql(stack, statement):
    with psycopg.connect(stack.settings["KQ_DATABASE_URL"]) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def leader(stack):
    """The name of the worker that holds the lease, once a live one does."""

    def find():
        held = sql(stack, "SELECT holder FROM queues_lease WHERE expires > now()")
        names = {str(process.pid): name for name, process in stack.processes.items()}
        return bool(held) and names[held[0][0].rpartition(":")[2]]

    return eventually(find)


def restart_worker(stack, name):
    settings = stack.extras[name]
    stack.kill(name)
    stack.start(name, **settings)
