import json
import socket
import subprocess
import sys
import time

import pytest

from skewsvm import __version__
from skewsvm.errors import InputError
from tests.comparison.test_configuration import compared
from tests.data import blobs

distributed = pytest.importorskip("distributed")

X, Y = blobs(200, 24, shift=1.5)
METHODS = ["plain", "dec", "undersample", "smote"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler and two worker processes on loopback: the address, and the workers.

    The tests share it, so the one that kills a worker comes last.
    """
    tmp_path = tmp_path_factory.mktemp("cluster")
    contact, processes = tmp_path / "scheduler.json", []
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *shared, "--scheduler-file", contact]
        processes.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path)
        give_up = time.monotonic() + 120
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert time.monotonic() < give_up, "the scheduler did not start"
            time.sleep(0.1)
        address = json.loads(contact.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def assert_nothing_is_left(client):
    def held(dask_scheduler):
        return str([*dask_scheduler.tasks, *dask_scheduler.worker_plugins])

    give_up = time.monotonic() + 60
    while "skewsvm" in client.run_on_scheduler(held):
        assert time.monotonic() < give_up
        time.sleep(0.1)


def test_a_killed_client_leaves_nothing_and_another_version_is_not_used(run, cluster):
    address, _ = cluster
    script = (
        "import os, numpy as np; from skewsvm import compare;"
        "from skewsvm.comparison import ledger;"
        "ledger.Ledger.record = lambda *_: os._exit(9);"
        f"compare(np.arange(60.)[:, None], np.arange(60) % 5 == 0, scheduler={address!r})"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    with distributed.Client(address, set_as_default=False) as client:
        assert_nothing_is_left(client)
        stale = min(client.nthreads())
        client.run(exec, "import skewsvm; skewsvm.__version__ = '0.0.1'", workers=[stale])
        with (
            distributed.get_task_stream(client) as stream,
            pytest.warns(RuntimeWarning, match="has skewsvm 0.0.1"),
        ):
            run(X, Y, scheduler=client)
        client.run(exec, f"import skewsvm; skewsvm.__version__ = {__version__!r}")
        used = {task["worker"] for task in stream.data if "skewsvm-job" in task["key"]}
        assert used == client.nthreads().keys() - {stale}


def test_an_unreachable_scheduler_is_named_before_any_work(run, monkeypatch, tmp_path):
    monkeypatch.setattr("skewsvm.core.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(InputError, match=f"Cannot reach a Dask scheduler at {address}"):
            run(X, Y, scheduler=address, engine={"out": tmp_path / "out"})
    assert not (tmp_path / "out").exists()


def test_scikit_learns_configuration_reaches_the_workers(cluster):
    assert compared(scheduler=cluster[0]).equals(compared(n_jobs=1))


def test_a_cluster_gives_the_local_results_even_when_a_worker_dies(run, timeless, cluster):
    address, workers = cluster
    local = timeless(run(X, Y, METHODS).results)
    assert timeless(run(X, Y, METHODS, scheduler=address).results) == local

    def end_a_worker_half_way(event):
        if event.done >= event.total // 3:
            workers[0].kill()

    with distributed.Client(address, set_as_default=False) as client:
        engine = {"listener": end_a_worker_half_way}
        assert timeless(run(X, Y, METHODS, scheduler=client, engine=engine).results) == local
        assert len(client.nthreads()) == 1
        assert_nothing_is_left(client)
