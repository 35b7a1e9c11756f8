"""Reading many objects of any kind at once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from queues.core.objects.binding import Ref
from queues.core.objects.kinds import kind_id
from queues.karmada import paths
from queues.karmada.client import ApiError, Client, Json
from queues.karmada.discovery import TIMEOUT, Served, discover

T = TypeVar("T")

THREADS = 8
# One GET costs about as much as this many items of a list.
ITEMS_PER_GET = 20
FEW = 50


class Reader:
    """Safe to share between threads."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._pool = ThreadPoolExecutor(THREADS, thread_name_prefix="reader")
        self._served: dict[str, dict[str, Served]] = {}
        # How many objects of each kind have been asked for, as a guess at the length of its list.
        self._sizes: dict[Served, int] = defaultdict(int)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def scalable(self) -> frozenset[str]:
        """Of the API versions that have been looked at."""
        kinds = (item for served in self._served.copy().values() for item in served.items())
        return frozenset(kind_id(each.api_version, kind) for kind, each in kinds if each.scalable)

    def look_at(self, api_version: str) -> None:
        self._served[api_version] = discover(self._client, api_version)

    def would_list(self, ref: Ref, count: int) -> bool:
        """Whether so many objects of this one's kind are read more cheaply by a list."""
        served = self._served.get(ref.api_version, {}).get(ref.kind)
        return count > max(FEW, (self._sizes[served] if served else 0) // ITEMS_PER_GET)

    def read(
        self,
        refs: Collection[Ref],
        convert: Callable[[Json], T],
        subresource: str = "",
        *,
        may_list: bool = True,
    ) -> dict[Ref, T | ApiError | None]:
        """Each object as it is now; None if it is gone or forbidden; the error if it cannot be read just now."""
        by_kind: dict[tuple[str, str], list[Ref]] = defaultdict(list)
        for ref in refs:
            by_kind[ref.api_version, ref.kind].append(ref)
        found: dict[Ref, T | ApiError | None] = dict.fromkeys(refs)
        for (api_version, kind), wanted in by_kind.items():
            try:
                if kind not in self._served.get(api_version, ()):
                    self.look_at(api_version)
                if served := self._served[api_version].get(kind):
                    found.update(self._read_kind(served, wanted, convert, subresource, may_list))
            except ApiError as error:
                found.update(dict.fromkeys(wanted, error))
        return found

    def _read_kind(
        self, served: Served, refs: list[Ref], convert: Callable[[Json], T], subresource: str, may_list: bool
    ) -> Iterable[tuple[Ref, T | ApiError | None]]:
        lists = may_list and not subresource and self.would_list(refs[0], len(refs))
        self._sizes[served] += len(refs)
        if lists:
            try:
                return self._list(served, refs, convert)
            except ApiError as error:
                # We may still be allowed to get them one by one.
                if error.status not in (403, 404, 405):
                    raise
        hung: list[ApiError] = []

        def get(ref: Ref) -> T | ApiError | None:
            if hung:
                return hung[0]
            try:
                return convert(self._client.get(served.path(ref) + subresource, timeout=TIMEOUT))
            except ApiError as error:
                if error.status == 0:
                    hung.append(error)
                return None if error.status in (400, 403, 404, 405) else error

        return zip(refs, (map if len(refs) == 1 else self._pool.map)(get, refs), strict=True)

    def _list(self, served: Served, refs: list[Ref], convert: Callable[[Json], T]) -> list[tuple[Ref, T]]:
        wanted = {(ref.namespace if served.namespaced else "", ref.name): ref for ref in refs}
        found, size = [], 0
        for raw in self._client.items(paths.collection(served.api_version, served.plural)):
            size += 1
            if ref := wanted.get((raw["metadata"].get("namespace", ""), raw["metadata"]["name"])):
                # The items of a built-in kind's list do not say what they are.
                found.append((ref, convert({"apiVersion": ref.api_version, "kind": ref.kind, **raw})))
        self._sizes[served] = size
        return found
