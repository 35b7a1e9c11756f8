"""Running the real command on a data folder of its own."""

import os
import sqlite3
import sys
from contextlib import closing
from subprocess import run


class Command:
    def __init__(self, folder):
        self.folder = folder
        self.words = [sys.executable, "-m", "dashboard"]
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("KQ_", "DJANGO_", "KUBECONFIG"))
        }
        self.environment = {**inherited, "KQ_DATA_DIR": str(folder)}

    def migrated(self):
        self.output("migrate")
        return self

    def run(self, *words, stdin=""):
        return run([*self.words, *words], input=stdin, env=self.environment, capture_output=True, text=True)

    def output(self, *words, stdin=""):
        done = self.run(*words, stdin=stdin)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def refusal(self, *words, stdin=""):
        done = self.run(*words, stdin=stdin)
        assert (done.returncode, done.stdout) == (1, "")
        assert "Traceback" not in done.stderr
        return done.stderr

    def rows(self, query):
        with closing(sqlite3.connect(self.folder / "queues.sqlite3")) as database:
            return database.execute(query).fetchall()
