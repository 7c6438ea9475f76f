"""Importing the library for a command, without the garbage collector's help."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Keep the collector off what the block makes, now and until the process has ended.

    Modules never become garbage. Searching them would take a quarter of a short command's time.
    """
    if "sklearn" in sys.modules or not gc.isenabled():  # a host program, whose objects do die
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
