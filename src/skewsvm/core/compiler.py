"""How loops are compiled: without the GIL, cached on disk, with a word when it takes time."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numba

from skewsvm.core.fixes import before_compiling, cached_njit, known_options

_INNER: Any = {
    "error_model": "numpy",
    **known_options(no_cpython_wrapper=True, no_cfunc_wrapper=True),
}
_LEAN: Any = {**_INNER, **known_options(_nrt=False)}


def compiled(function: Callable[..., Any], nogil: bool = True) -> Any:
    """Compile a function that Python calls. It is cached wherever Numba finds a folder to write.

    It must not return an array: Numba would turn a pending Ctrl-C into a SystemError.
    """
    return cached_njit(function, nogil=nogil, error_model="numpy")


def brief(function: Callable[..., Any]) -> Any:
    """As `compiled`, for a call of microseconds: winning the GIL back would take longer."""
    return compiled(function, nogil=False)


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls; it is cached as part of its callers."""
    return numba.njit(function, **_INNER)


def lean(function: Callable[..., Any]) -> Any:
    """As `inner`, for a function that makes no array, and so need count no references.

    Each count is an atomic operation. They would take a tenth of a fit, and slow its compiling.
    """
    return numba.njit(function, **_LEAN)


def inlined(function: Callable[..., Any]) -> Any:
    """As `lean`, but always inlined, so that its vectors stay in registers."""
    return numba.njit(function, **_LEAN, **known_options(forceinline=True))


@cache
def _say_once() -> None:
    """Explains the pause before the first fit."""
    print("skewsvm: compiling for this processor (first use only)...", file=sys.stderr)


before_compiling("skewsvm.", _say_once)
