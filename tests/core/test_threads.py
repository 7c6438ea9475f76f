import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from skewsvm import SVC
from skewsvm.core import blocks
from skewsvm.core.kernels import Kernel
from skewsvm.core.threads import (
    budget,
    check_stop,
    iter_threads,
    map_threads,
    memory_budget,
    serial_blas,
    thread_budget,
)
from skewsvm.core.worksharing import with_helpers
from tests.data import blobs


def limits(_):
    return thread_budget(), memory_budget()


def test_workers_share_one_budget():
    with budget(threads=4, memory_mb=100):
        assert map_threads(limits, range(2)) == [(2, 50)] * 2
        assert map_threads(limits, range(1)) == [(4, 100)]
        assert [result for _, result in iter_threads(limits, range(9))] == [(1, 25)] * 9
        assert map_threads(lambda _: thread_budget(8), range(4)) == [1] * 4


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_an_enclosing_joblib_loop_keeps_its_cores(backend):
    cores = thread_budget()
    inside = Parallel(max(2, cores), backend=backend)(delayed(thread_budget)() for _ in range(2))
    assert inside == [1, 1]


def test_nested_loops_keep_their_order():
    with budget(threads=8):
        table = map_threads(lambda i: map_threads(lambda j: i * j, range(3)), range(3))
    assert table == [[0, 0, 0], [0, 1, 2], [0, 2, 4]]


def test_an_error_stops_the_other_workers():
    both_running = threading.Barrier(2)

    def work(fails):
        both_running.wait(30)
        while not fails:
            check_stop()
            time.sleep(0.001)
        raise KeyError("first")

    with budget(threads=2), pytest.raises(KeyError, match="first"):
        map_threads(work, [False, True])


ENDLESS = """
import signal
from skewsvm import SVC, KernelSearchCV
from tests.data import blobs
signal.signal(signal.SIGINT, signal.default_int_handler)
SVC().fit(*blobs())
X, y = blobs(400_000, 400_000, shift=0.0, columns=8)
print("started", flush=True)
try:
    {}.fit(X, y)
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("model", ["SVC()", "KernelSearchCV(SVC(), {'C': [1.0]}, cv=2, n_jobs=2)"])
def test_ctrl_c_ends_a_fit_of_many_minutes(model, pytestconfig):
    command = [sys.executable, "-c", ENDLESS.format(model)]
    with subprocess.Popen(command, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(1.5)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[0].strip() == b"interrupted"
        finally:
            process.kill()


def test_blas_is_serial_on_workers_whichever_thread_limited_it_first():
    import scipy.linalg  # noqa: F401 (loads its BLAS)

    def counts(_=None):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before = counts()
        with serial_blas():
            assert counts() == {1}
        assert [found for _, found in iter_threads(counts, range(2))] == [{1}, {1}]
        assert counts() == before


def test_helpers_change_no_sum_however_many_crowd_in(monkeypatch):
    X, y = blobs(1200, 600, shift=0.2, columns=30)
    alone = SVC(C=10, n_jobs=1).fit(X, y)
    monkeypatch.setattr("skewsvm.core.solver._ROWS_PER_HELPER", 1)
    for n_jobs in (2, 3, 9) * 3:
        assert_array_equal(SVC(C=10, n_jobs=n_jobs).fit(X, y).dual_coef_, alone.dual_coef_)


def test_helpers_leave_when_their_loop_fails():
    space, started = blocks.workspace(4, 2, np.float32), threading.Event()
    points = Kernel("rbf").points(np.eye(4, 1), 1.0)

    def helper():
        started.set()
        blocks.assist(points.formula, points.coordinates, None, space)

    def loop():
        started.wait()
        raise KeyError

    with pytest.raises(KeyError):
        with_helpers(loop, helper, 2, space[0])
