"""What every process needs."""

from dashboard import logs
from queues import config

KQ = config.load()

USE_TZ = True
TIME_ZONE = "UTC"
USE_I18N = False
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

LOGGING = logs.configuration()

METRICS_TOKEN = config.Environment().secret("KQ_METRICS_TOKEN")
METRICS_PUBLIC = config.Environment().switch("KQ_METRICS_PUBLIC", default=False)
