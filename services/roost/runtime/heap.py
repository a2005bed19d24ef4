"""How the process manages its memory."""

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE_BYTES = 1 << 20


def tune_heap() -> None:
    # A batch of events outlives Python's default of 700, and is then walked again and again.
    gc.set_threshold(50_000)
    if platform.system() == "Linux" and platform.libc_ver()[0] == "glibc":
        # Left alone it raises both to suit the largest block, and keeps what a snapshot took.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BYTES)
