"""Giving freed memory back to the system."""

import ctypes
import platform


def return_freed_memory() -> None:
    """glibc keeps what a thread has freed for that thread, so the next stage would add to it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
