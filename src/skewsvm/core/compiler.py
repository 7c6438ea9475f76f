"""How loops are compiled: without the GIL, cached on disk, with a word when it takes time."""

import gc
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba

from skewsvm.core.fixes import cached_njit, known_options, linked_only, while_compiling

_COMPILED: Any = {"error_model": "numpy", **known_options(no_cfunc_wrapper=True)}
_INNER: Any = {**_COMPILED, **known_options(no_cpython_wrapper=True), **linked_only()}
_LEAN: Any = {**_INNER, **known_options(_nrt=False)}

# When each spell of compiling began and ended.
_spells: list[tuple[float, float]] = []


def compiled(function: Callable[..., Any], nogil: bool = True) -> Any:
    """Compile a function that Python calls. It is cached wherever Numba finds a folder to write.

    It must not return an array: Numba would turn a pending Ctrl-C into a SystemError.
    """
    return cached_njit(function, nogil=nogil, **_COMPILED)


def brief(function: Callable[..., Any]) -> Any:
    """As `compiled`, for a call of microseconds: winning the GIL back would take longer."""
    return compiled(function, nogil=False)


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls; it is cached as part of its callers."""
    return numba.njit(function, **_INNER)


def lean(function: Callable[..., Any]) -> Any:
    """As `inner`, for a function that makes no array, and so need count no references.

    Each count is an atomic operation. They would take a tenth of a fit, and slow its compiling.
    It must not return an array either, which its caller would free.
    """
    return numba.njit(function, **_LEAN)


def inlined(function: Callable[..., Any]) -> Any:
    """As `lean`, but always inlined, so that its vectors stay in registers."""
    return numba.njit(function, **_LEAN, **known_options(forceinline=True))


def seconds_compiling(since: float) -> float:
    """How long this process has spent compiling since that reading of `time.monotonic`."""
    return sum(max(0.0, end - max(start, since)) for start, end in _spells)


@contextmanager
def _compiling() -> Iterator[None]:
    """Numba makes millions of objects that live until it is done, so collecting them can wait."""
    if not _spells:
        print("skewsvm: compiling for this processor (first use only)...", file=sys.stderr)
    start, collects = time.monotonic(), gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        _spells.append((start, time.monotonic()))
        if collects:
            gc.enable()


while_compiling("skewsvm.", _compiling)
