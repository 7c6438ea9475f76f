"""How loops are compiled: without the GIL, cached on disk, with a word when it takes time."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event

from skewsvm.core.code_cache import CodeCache

_UNWRAPPED: Any = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def compiled(function: Callable[..., Any], nogil: bool = True) -> Any:
    """Compile a function that Python calls. It is cached wherever Numba finds a folder to write.

    It must not return an array: Numba would turn a pending Ctrl-C into a SystemError.
    """
    dispatcher = numba.njit(function, nogil=nogil, error_model="numpy")
    # With no folder to write, or no source to check, each process compiles for itself.
    with suppress(RuntimeError, OSError):
        dispatcher._cache = CodeCache(function)
    return dispatcher


def brief(function: Callable[..., Any]) -> Any:
    """As `compiled`, for a call of microseconds: winning the GIL back would take longer."""
    return compiled(function, nogil=False)


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls; it is cached as part of its callers."""
    return numba.njit(function, **_UNWRAPPED)


def lean(function: Callable[..., Any]) -> Any:
    """As `inner`, for a function that makes no array, and so need count no references.

    Each count is an atomic operation. They would take a tenth of a fit, and slow its compiling.
    """
    return numba.njit(function, **_UNWRAPPED, _nrt=False)


def inlined(function: Callable[..., Any]) -> Any:
    """As `lean`, but always inlined, so that its vectors stay in registers."""
    return numba.njit(function, **_UNWRAPPED, _nrt=False, forceinline=True)


class _CompileNotice(event.Listener):
    """Explains the pause before the first fit. Loading from the cache raises no event."""

    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("skewsvm."):
            self.said = True
            print("skewsvm: compiling for this processor (first use only)...", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
