"""Keeping a process that runs for weeks at the size that it needs."""

import ctypes
import gc
import threading
import time

_M_ARENA_MAX = -8
_TRIM_EVERY = 10


def keep_small() -> None:
    """glibc gives each thread a heap, and keeps each as large as it ever was. Call it before any thread starts.

    The variable MALLOC_ARENA_MAX would also reach the engine's children.
    """
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "malloc_trim"):
        return

    def trim() -> None:
        while True:
            time.sleep(_TRIM_EVERY)
            libc.malloc_trim(0)

    libc.mallopt(_M_ARENA_MAX, 1)
    threading.Thread(target=trim, name="trim", daemon=True).start()


def settle() -> None:
    """Once the imports are done: collect garbage again, but never look for it among what is loaded by then."""
    gc.freeze()
    gc.enable()
