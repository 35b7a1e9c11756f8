"""The embedded broker: Kombu's filesystem transport, changed so that a message appears atomically."""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps

from queues.data_folder import write_private


class Channel(filesystem.Channel):
    def _put(self, queue: str, payload: object, **_: Any) -> None:  # type: ignore[override]
        # Kombu writes straight to the final name, and a worker that reads a half-written message crashes.
        name = f"{time.time_ns() // 1_000_000}_{uuid.uuid4()}.{queue}.msg"
        write_private(Path(self.data_folder_out) / name, dumps(payload).encode())


class Transport(filesystem.Transport):
    Channel = Channel
