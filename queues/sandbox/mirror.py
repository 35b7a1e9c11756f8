"""A local copy of one collection."""

import threading
from collections.abc import Callable

from queues.karmada.client import Client, Json
from queues.karmada.reflector import Changed, Listed, Message, Reflector


class Mirror:
    """Tells its listeners the key of each object that changes. Readers must not alter the objects."""

    def __init__(self, client: Client, path: str) -> None:
        self.path = path
        self.filled = threading.Event()
        self.listeners: list[Callable[[str], None]] = []
        self.feed = Reflector(
            client, f"stand-in {path.rpartition('/')[2]}", path, lambda raw: raw, self._apply
        )
        self._objects: dict[str, Json] = {}

    def get(self, key: str) -> Json | None:
        return self._objects.get(key)

    def snapshot(self) -> dict[str, Json]:
        return self._objects.copy()

    def _apply(self, message: Message) -> None:
        if isinstance(message, Listed):
            before, self._objects = self._objects, message.items
            self._tell(*(before | message.items))
            self.filled.set()
        elif isinstance(message, Changed):
            if message.item is None:
                self._objects.pop(message.key, None)
            else:
                self._objects[message.key] = message.item
            self._tell(message.key)
        elif message.error and message.error.status == 404:
            self.filled.set()

    def _tell(self, *keys: str) -> None:
        for key in keys:
            for listener in self.listeners:
                listener(key)
