"""The product's settings, with a data folder of the test run's own."""

import atexit
import os
import shutil
import tempfile

# Nothing in the developer's environment may point a test at a real federation or database.
for name in [name for name in os.environ if name.startswith("KQ_") or name == "KUBECONFIG"]:
    del os.environ[name]
os.environ["KQ_DATA_DIR"] = tempfile.mkdtemp(prefix="karmada-queues-tests-")
atexit.register(shutil.rmtree, os.environ["KQ_DATA_DIR"], ignore_errors=True)
if url := os.environ.get("TEST_DATABASE_URL"):
    os.environ["KQ_DATABASE_URL"] = url

from dashboard.settings import *  # noqa: E402, F403

if "sqlite" in DATABASES["default"]["ENGINE"]:  # noqa: F405
    # A file, so that the threads of a live server and of a leader each have a real connection.
    DATABASES["default"]["TEST"] = {"NAME": f"{os.environ['KQ_DATA_DIR']}/test.sqlite3"}  # noqa: F405

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise every test client starts by scanning all the static files, which costs more than most tests.
WHITENOISE_AUTOREFRESH = True
