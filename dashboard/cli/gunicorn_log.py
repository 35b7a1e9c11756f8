from gunicorn.glogging import Logger


class Shared(Logger):
    """Sends gunicorn's log lines to the root logger, so that they follow KQ_LOG_FORMAT."""

    def setup(self, cfg: object) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True
