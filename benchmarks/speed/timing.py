"""Timing a call, here or in a new process."""

import math
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

SETTINGS = {"tol": 1e-3, "class_weight": "balanced", "cache_size": 2000}
#: A call that has run for this many seconds is steady enough not to be repeated.
LONG_CALL = 2.0


def intelex_svc() -> Any:
    try:
        from sklearnex.svm import SVC
    except ImportError:
        return None
    return SVC


def timed(call: Callable[[], Any], repeats: int, enough: float = math.inf) -> tuple[float, Any]:
    """The median time of `call`, and its last result. It is not repeated past `enough` seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < enough:
        time.sleep(0.2)  # lets the last library's spinning threads go to sleep
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return statistics.median(times), result


def times_faster(peer_seconds: float, our_seconds: float) -> str:
    return "" if math.isnan(peer_seconds) else f"{peer_seconds / our_seconds:.1f}x"


def mean_ratio(pairs: Iterable[tuple[float, float]]) -> str:
    """The geometric mean of (peer, ours) times."""
    return times_faster(math.exp(statistics.fmean(math.log(a / b) for a, b in pairs)), 1.0)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The function's result, and that process's peak memory in MB (Linux only)."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, arguments).result()


def _with_peak(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, float]:
    result = function(*arguments)
    # getrusage would count the parent's peak too.
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return result, int(peak) / 1024
