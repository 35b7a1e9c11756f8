import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """For building many objects that all stay in use. The collector would search the whole heap several times."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
