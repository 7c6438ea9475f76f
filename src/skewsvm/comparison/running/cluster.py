"""Running jobs on a Dask cluster. Only imported when a scheduler is asked for."""

import contextlib
import time
import uuid
from collections.abc import Iterator
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker, wait

from skewsvm.comparison.outcomes import FitFailure, Job, JobResult
from skewsvm.comparison.running.jobs import Runner
from skewsvm.comparison.running.schedule import Allowance, Schedule
from skewsvm.core.threads import budget, memory_budget
from skewsvm.errors import InputError
from skewsvm.version import __version__

_CONNECT_SECONDS = 3
_SECONDS_WITHOUT_WORKERS = 30


class _Delivery(WorkerPlugin):
    """Brings the data to each worker once, late joiners too; unlike scattered data, it cannot be
    lost with a worker."""

    def __init__(self, runner: Runner) -> None:
        self.runner, self.version = runner, __version__

    def setup(self, worker: Any) -> None:
        if self.version != __version__:
            raise InputError(f"a worker has skewsvm {__version__}, not {self.version}")


def _run_job(delivery: str, job: Job, allowance: Allowance) -> JobResult:
    worker = get_worker()
    plugin: Any = worker.plugins[delivery]
    with budget(threads=1, memory_mb=memory_budget() / worker.state.nthreads):
        return plugin.runner.run(job, allowance)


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


def run_on_cluster(
    client: Client, runner: Runner, schedule: Schedule
) -> Iterator[tuple[Job, JobResult]]:
    """Yield each outcome as it ends. Dask runs a lost worker's jobs again on another."""
    delivery = f"skewsvm-{uuid.uuid4().hex}"
    waiting = schedule.jobs[::-1]
    running: dict[Any, Job] = {}
    try:
        _deliver(client, runner, delivery)
        while waiting or running:
            # Jobs go out only as threads fall free, so each gets its share of the time left.
            threads = _worker_threads(client)
            while waiting and len(running) < threads:
                job = waiting.pop()
                if allowance := schedule.start(job, threads):
                    key = f"{job.method}-{uuid.uuid4().hex}"
                    running[client.submit(_run_job, delivery, job, allowance, key=key)] = job
            for future in _ended(client, list(running)):
                job, outcome = running.pop(future), _outcome(future)
                schedule.finish(job, outcome)
                yield job, outcome
    finally:
        if client.status == "running":
            with contextlib.suppress(OSError, ValueError):
                client.cancel(list(running))
                client.unregister_worker_plugin(delivery)


def _deliver(client: Client, runner: Runner, name: str) -> None:
    try:
        client.register_plugin(_Delivery(runner), name=name)
    except (ImportError, AttributeError, InputError) as error:
        raise InputError(
            f"The Dask workers need skewsvm {__version__} installed: {error}."
        ) from None


def _worker_threads(client: Client) -> int:
    give_up = time.monotonic() + _SECONDS_WITHOUT_WORKERS
    while client.status == "running" and time.monotonic() < give_up:
        if threads := sum(client.nthreads().values()):
            return threads
        time.sleep(0.2)
    raise ConnectionError("The Dask scheduler is gone or has no workers; the same command resumes")


def _ended(client: Client, futures: list[Any]) -> list[Any]:
    if futures:
        with contextlib.suppress(TimeoutError), client.as_current():
            wait(futures, timeout=1, return_when="FIRST_COMPLETED")
    return [future for future in futures if future.done()]


def _outcome(future: Any) -> JobResult:
    if future.cancelled():
        raise ConnectionError("The Dask scheduler dropped the work; the same command resumes")
    try:
        return future.result()
    except KilledWorker:
        return FitFailure("failed", "Each worker that tried it died, perhaps for lack of memory.")
