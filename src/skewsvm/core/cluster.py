"""Reaching a Dask cluster, and the workers that can be used. Dask is imported only then."""

import contextlib
import time
import uuid
import warnings
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any

from skewsvm.errors import InputError
from skewsvm.version import __version__

_CONNECT_SECONDS = 3
_SECONDS_WITHOUT_WORKERS = 30


@contextlib.contextmanager
def connect(scheduler: Any) -> Iterator[Any]:
    """A client for an address; a client that the caller made is used as it is, and left open."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask: install skewsvm with its `dask` extra.") from None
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


class Workers:
    """The workers that have this version of skewsvm. Each is asked once, late joiners too."""

    def __init__(self, client: Any) -> None:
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
            "The Dask scheduler is gone or has no workers; run the same command again"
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


def task_key(kind: str) -> str:
    return f"skewsvm-{kind}-{uuid.uuid4().hex}"


def ended(client: Any, futures: list[Any]) -> list[Any]:
    """Those that are done, after a short wait for the first."""
    from distributed import wait

    if futures:
        with contextlib.suppress(TimeoutError), client.as_current():
            wait(futures, timeout=1, return_when="FIRST_COMPLETED")
    return [future for future in futures if future.done()]


def cancel(client: Any, futures: list[Any]) -> None:
    if client.status == "running":
        with contextlib.suppress(OSError, ValueError):
            client.cancel(futures)
