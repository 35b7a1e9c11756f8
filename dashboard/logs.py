"""One log format for every process. It does not import Django, because the gate runs without it."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

from queues.config import Environment
from queues.core.errors import UserError

FORMATTERS = {
    "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
    "json": {"()": f"{__name__}.JsonFormatter"},
}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


def configuration() -> dict[str, Any]:
    """The argument for `logging.config.dictConfig`."""
    style = _choice("KQ_LOG_FORMAT", *FORMATTERS)
    level = _choice("KQ_LOG_LEVEL", "info", "debug", "warning", "error").upper()
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {style: FORMATTERS[style]},
        "handlers": {"console": {"class": "logging.StreamHandler", "formatter": style}},
        "root": {"handlers": ["console"], "level": "ERROR" if level == "ERROR" else "WARNING"},
        "loggers": {"queues": {"level": level}, "django.request": {"level": "ERROR"}},
    }


def _choice(name: str, default: str, *others: str) -> str:
    if (text := Environment().text(name, default).lower()) not in (default, *others):
        raise UserError(f"{name} is {text!r}; expected {', '.join(others)} or {default}.")
    return text
