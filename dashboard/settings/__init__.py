"""Django's settings, from the environment. docs/configuration.md lists every variable."""

from dashboard.settings.accounts import *  # noqa: F403
from dashboard.settings.api import *  # noqa: F403
from dashboard.settings.base import *  # noqa: F403
from dashboard.settings.security import *  # noqa: F403
from dashboard.settings.storage import *  # noqa: F403
from dashboard.settings.web import *  # noqa: F403
