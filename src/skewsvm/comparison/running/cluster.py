"""Running jobs on a Dask cluster. Only imported when a scheduler is asked for.

All that goes to the cluster belongs to a future, so it goes with the client, however that ends.
"""

import contextlib
import pickle
import threading
import time
import uuid
import warnings
import weakref
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any

import numpy as np
from distributed import Client, KilledWorker, get_worker, wait
from distributed.protocol.pickle import dumps

from skewsvm.comparison.outcomes import FitFailure, Job, JobResult
from skewsvm.comparison.running.jobs import Runner, compile_solver
from skewsvm.comparison.running.schedule import Allowance, Schedule
from skewsvm.core.threads import budget, memory_budget
from skewsvm.errors import InputError
from skewsvm.table_model.training import quiet_fits
from skewsvm.version import __version__

_CONNECT_SECONDS = 3
_SECONDS_WITHOUT_WORKERS = 30

# On a worker: the unpickled runner, for as long as the worker holds its bytes.
_runners: dict[int, Runner] = {}
_unpacking = threading.Lock()


def _run_job(packed: np.ndarray, job: Job, allowance: Allowance) -> JobResult:
    with _unpacking:
        if id(packed) not in _runners:
            compile_solver()
            try:
                _runners[id(packed)] = pickle.loads(packed.data)
            except (ImportError, AttributeError) as error:
                raise InputError(
                    f"A Dask worker cannot import one of the methods: {error}"
                ) from None
            weakref.finalize(packed, _runners.pop, id(packed))
    with budget(1, memory_budget() / get_worker().state.nthreads), quiet_fits():
        return _runners[id(packed)].run(job, allowance)


@contextlib.contextmanager
def connect(scheduler: Any) -> Iterator[Client]:
    """A client for an address; a client that the caller made is used as it is, and left open."""
    if isinstance(scheduler, Client):
        yield scheduler
        return
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {scheduler}: {error}. Start one with "
            "`dask scheduler`, and give its address, such as tcp://HOST:8786."
        ) from None
    try:
        yield client
    finally:
        client.close()


class _Workers:
    """The workers that have this version of skewsvm. Each is asked once, late joiners too."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._versions: dict[str, Any] = {}

    def usable(self) -> dict[str, int]:
        """Each one's threads, by its address."""
        give_up = time.monotonic() + _SECONDS_WITHOUT_WORKERS
        while self._client.status == "running" and time.monotonic() < give_up:
            threads = self._client.nthreads()
            for address in threads.keys() - self._versions.keys():
                self._ask(address)
            if usable := {a: n for a, n in threads.items() if self._versions.get(a) == __version__}:
                return usable
            if threads and threads.keys() <= self._versions.keys():
                raise InputError(f"The Dask workers need skewsvm {__version__} installed.")
            time.sleep(0.2)
        raise ConnectionError(
            "The Dask scheduler is gone or has no workers; the same command resumes"
        )

    def _ask(self, address: str) -> None:
        question = resolve_name, "skewsvm:__version__"
        with contextlib.suppress(OSError, KeyError):  # it has just left
            answer = self._client.run(*question, workers=[address], on_error="return")[address]
            if isinstance(answer, OSError):
                return
            self._versions[address] = answer
            if answer != __version__:
                has = f"skewsvm {answer}" if isinstance(answer, str) else "no skewsvm"
                message = f"The Dask worker {address} has {has}, not {__version__}; it is not used."
                warnings.warn(message, RuntimeWarning, stacklevel=2)


def run_on_cluster(
    client: Client, runner: Runner, schedule: Schedule
) -> Iterator[tuple[Job, JobResult]]:
    """Yield each result as it ends. A lost worker's jobs run again on another."""
    workers = _Workers(client)
    running: dict[Any, tuple[Job, Allowance, set[str]]] = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # Unlike scattered data, the result of a task cannot be lost with a worker.
        packed = client.submit(np.frombuffer, dumps(runner), np.uint8, key=_key("data"))

    def submit(job: Job, allowance: Allowance, addresses: set[str]) -> None:
        arguments = _run_job, packed, job, allowance
        future = client.submit(*arguments, key=_key("job"), workers=list(addresses))
        running[future] = job, allowance, addresses

    try:
        while schedule or running:
            usable = workers.usable()
            for future, (job, allowance, allowed) in list(running.items()):
                if not allowed & usable.keys():
                    del running[future]
                    submit(job, allowance, set(usable))
            # Jobs go out only as threads fall free, so each gets its share of the time left.
            threads = sum(usable.values())
            while len(running) < threads and (taken := schedule.take(threads)):
                submit(*taken, set(usable))
            for future in _ended(client, list(running)):
                job, result = running.pop(future)[0], _result(future)
                schedule.finish(job, result)
                yield job, result
    finally:
        if client.status == "running":
            with contextlib.suppress(OSError, ValueError):
                client.cancel([*running, packed])


def _key(kind: str) -> str:
    return f"skewsvm-{kind}-{uuid.uuid4().hex}"


def _ended(client: Client, futures: list[Any]) -> list[Any]:
    if futures:
        with contextlib.suppress(TimeoutError), client.as_current():
            wait(futures, timeout=1, return_when="FIRST_COMPLETED")
    return [future for future in futures if future.done()]


def _result(future: Any) -> JobResult:
    if future.cancelled():
        raise ConnectionError("The Dask scheduler dropped the work; the same command resumes")
    try:
        return future.result()
    except KilledWorker:
        return FitFailure("failed", "Each worker that tried it died, perhaps for lack of memory.")
