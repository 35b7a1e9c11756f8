"""Tuning Python and the C library for a process that keeps millions of objects."""

import ctypes
import gc
import platform

# From glibc's malloc.h.
M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8


def tune() -> None:
    # Parsing a list makes millions of short-lived objects, and by default each few hundred start a collection.
    gc.set_threshold(50_000)
    if platform.libc_ver()[0] == "glibc":
        # By default each thread has its own heap, and keeps what it has freed, such as the pages of a list.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_ARENA_MAX, 1)
        mallopt(M_MMAP_THRESHOLD, 128 * 1024)
