from gunicorn.glogging import Logger


class Shared(Logger):
    """Passes gunicorn's own lines to the process's handler, so that they have its format."""

    def setup(self, cfg: object) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True
