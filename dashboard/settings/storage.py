"""Where state lives: in the data folder, unless a database and a broker are named."""

from dashboard import storage
from dashboard.settings.base import KQ
from queues import data_folder
from queues.config import Environment
from queues.core.errors import UserError

_env = Environment()

DATABASES = {"default": storage.database()}
if not _env.text("KQ_DATABASE_URL"):
    data_folder.ensure(KQ.data_dir)

SECRET_KEY = _env.secret("KQ_SECRET_KEY") or data_folder.secret_key(KQ.data_dir)

BROKER_URL = _env.text("KQ_BROKER_URL")
if BROKER_URL and not storage.has_scheme(BROKER_URL, "redis", "rediss"):
    raise UserError("KQ_BROKER_URL is not a broker's URL; expected redis://HOST:PORT/0, for Valkey too.")
