"""Running jobs on a Dask cluster. Only imported when a scheduler is asked for.

All that goes to the cluster belongs to a future, so it goes with the client, however that ends.
"""

import pickle
import threading
import warnings
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from distributed import Client, KilledWorker, get_worker
from distributed.protocol.pickle import dumps

from skewsvm.comparison.outcomes import FitFailure, Job, JobResult
from skewsvm.comparison.running.jobs import Runner, compile_solver
from skewsvm.comparison.running.schedule import Allowance, Schedule
from skewsvm.core.cluster import Workers, cancel, ended, task_key
from skewsvm.core.threads import budget, memory_budget
from skewsvm.errors import InputError
from skewsvm.table_model.training import quiet_fits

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


def run_on_cluster(
    client: Client, runner: Runner, schedule: Schedule
) -> Iterator[tuple[Job, JobResult]]:
    """Yield each result as it ends. A lost worker's jobs run again on another."""
    workers = Workers(client)
    running: dict[Any, tuple[Job, Allowance, set[str]]] = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # Unlike scattered data, the result of a task cannot be lost with a worker.
        packed = client.submit(np.frombuffer, dumps(runner), np.uint8, key=task_key("data"))

    def submit(job: Job, allowance: Allowance, addresses: set[str]) -> None:
        arguments = _run_job, packed, job, allowance
        future = client.submit(*arguments, key=task_key("job"), workers=list(addresses))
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
            for future in ended(client, list(running)):
                job, result = running.pop(future)[0], _result(future)
                schedule.finish(job, result)
                yield job, result
    finally:
        cancel(client, [*running, packed])


def _result(future: Any) -> JobResult:
    if future.cancelled():
        raise ConnectionError("The Dask scheduler dropped the work; the same command resumes")
    try:
        return future.result()
    except KilledWorker:
        return FitFailure("failed", "Each worker that tried it died, perhaps for lack of memory.")
