"""Serving the gate. Every creation waits for it, so it answers from one event loop, with no hand-off."""

import logging
import ssl
from pathlib import Path

import uvicorn

from queues.gate.asgi import application

log = logging.getLogger(__name__)

# Longer than the API server keeps an idle connection, so that it is never we who close one under a request.
KEEP_ALIVE = 120


def serve(host: str, port: int, cert: Path, key: Path) -> None:
    uvicorn.run(
        application,
        host=host,
        port=port,
        loop="uvloop",
        http="httptools",
        ws="none",
        lifespan="off",
        workers=1,
        ssl_context_factory=lambda *_: _renewing(cert, key),
        timeout_keep_alive=KEEP_ALIVE,
        timeout_graceful_shutdown=3,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
    )


def _renewing(cert: Path, key: Path) -> ssl.SSLContext:
    """Reads the certificate anew for each connection."""
    first = latest = _context(cert, key)

    def choose(connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        nonlocal latest
        try:
            latest = _context(cert, key)
        except OSError as error:
            log.warning("Keeping the last certificate, as %s and %s cannot be used: %s", cert, key, error)
        connection.context = latest

    first.sni_callback = choose
    return first


def _context(cert: Path, key: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    return context
