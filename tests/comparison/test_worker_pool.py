import threading

import numpy as np
import pytest

import skewsvm
from skewsvm.comparison.contenders import line_up
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.running import local, processes
from skewsvm.comparison.running.jobs import Runner
from skewsvm.comparison.running.local import process_count
from skewsvm.comparison.settings import Settings
from skewsvm.core.threads import budget, memory_budget
from skewsvm.tables.dataset import dataset_from_arrays
from tests.data import blobs
from tests.releases.surface import rows_of_every_kind

X, Y = blobs(200, 24, shift=1.5)
METHODS = ["plain", "dec", "undersample", "smote"]


@pytest.fixture(scope="module")
def expected(run, timeless):
    return timeless(run(X, Y, METHODS).results)


@pytest.fixture
def seen(monkeypatch):
    """Gives all the work to a process; lists its process, and the jobs that ran here instead."""
    seen = {"processes": [], "here": []}
    start, run = processes.Process.__init__, Runner.run

    def note_start(process):
        start(process)
        seen["processes"].append(process.popen)

    def note_run(runner, job, allowance):
        seen["here"].append(job)
        return run(runner, job, allowance)

    monkeypatch.setattr(local, "process_count", lambda runner, jobs: 1)
    monkeypatch.setattr(processes.Process, "__init__", note_start)
    monkeypatch.setattr(Runner, "run", note_run)
    return seen


def test_a_process_gives_the_same_results_and_ends_with_the_run(run, timeless, expected, seen):
    assert timeless(run(X, Y, METHODS, n_jobs=1).results) == expected
    assert seen["here"] == []
    assert [process.poll() is None for process in seen["processes"]] == [False]


def test_by_default_a_process_shares_the_work_and_changes_nothing(
    run, timeless, expected, monkeypatch
):
    answered, here = threading.Event(), []
    ask, run_here = processes.Process.ask, Runner.run

    def note_answer(process, message):
        answer = ask(process, message)
        if isinstance(message, tuple):
            answered.set()
        return answer

    def wait_for_it(runner, job, allowance):
        """So short a run would otherwise be over before the process is ready."""
        here.append(answered.wait(timeout=120))
        return run_here(runner, job, allowance)

    monkeypatch.setattr(local, "process_count", process_count)
    monkeypatch.setattr(processes.Process, "ask", note_answer)
    monkeypatch.setattr(Runner, "run", wait_for_it)
    assert timeless(run(X, Y, METHODS, n_jobs=2).results) == expected
    assert 0 < len(here) < 12 and all(here)


def test_the_jobs_of_a_process_that_dies_run_here(run, timeless, expected, seen):
    def kill_after_a_job(event):
        if event.done:
            seen["processes"][0].kill()

    results = run(X, Y, METHODS, n_jobs=1, engine={"listener": kill_after_a_job}).results
    assert timeless(results) == expected
    assert 0 < len(seen["here"]) < 12


@pytest.mark.parametrize("python", ["/no/such/python", "false"])
def test_a_process_that_cannot_start_is_done_without(
    python, run, timeless, expected, seen, monkeypatch
):
    monkeypatch.setattr("sys.executable", python)
    assert timeless(run(X, Y, METHODS, n_jobs=1).results) == expected
    assert len(seen["here"]) == 12


def test_a_process_ends_when_its_parent_is_gone():
    with processes.Process().popen as process:
        process.stdin.close()
        assert process.wait(timeout=120) is not None


def runner_for(X, y, **options):
    settings = Settings(**options)
    return Runner(Problem(dataset_from_arrays(X, y), settings), line_up(settings))


@pytest.mark.parametrize(
    ("threads", "memory_mb", "jobs", "count"),
    [(1, 2000, 50, 0), (4, 2000, 50, 3), (4, 2000, 2, 1), (64, 2000, 50, 6), (4, 300, 50, 0)],
)
def test_processes_keep_within_the_threads_and_the_memory(threads, memory_mb, jobs, count):
    with budget(threads, memory_mb):
        assert process_count(runner_for(X, Y), jobs) == count


def test_their_memory_comes_out_of_the_kernel_cache(monkeypatch):
    monkeypatch.setattr("sys.executable", "false")
    with budget(4, 2000), local.start_pool(runner_for(X, Y), 3):
        assert memory_budget() == 1250


def test_large_data_and_short_budgets_get_none():
    with budget(threads=4):
        assert process_count(runner_for(X, Y, time_budget=5), 50) == 0
        assert process_count(runner_for(X.repeat(50, 0).repeat(100, 1), Y.repeat(50)), 50) == 0


def test_processes_that_start_early_are_used_or_ended(run, timeless, expected, seen):
    processes.start_early(n_jobs=3)
    assert timeless(run(X, Y, METHODS, n_jobs=1).results) == expected
    assert seen["here"] == []
    assert [process.poll() is None for process in seen["processes"]] == [False, False]


def test_one_that_started_with_another_path_is_not_used(seen, monkeypatch, tmp_path):
    processes.start_early(n_jobs=2)
    monkeypatch.syspath_prepend(tmp_path)
    taken = processes.take_process()
    taken.end()
    processes.end_untaken()
    assert taken.popen is seen["processes"][1] and seen["processes"][0].poll() is not None


def payments():
    X, y = skewsvm.load_example("payments")
    history = {"times": "ts", "entities": ["customer", "terminal"], "label_delay": "3d"}
    return X, y, {"methods": ["logistic"], **history}


def every_kind():
    X, y = rows_of_every_kind(400)
    weights = 1 + np.arange(400) % 3
    return X, y, {"methods": ["auto"], "monotonic_cst": {"amount": 1}, "sample_weight": weights}


@pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")
@pytest.mark.parametrize("table", [payments, every_kind])
def test_a_process_makes_the_same_columns_of_a_raw_table(table, seen, monkeypatch):
    X, y, options = table()
    options |= {"references": False, "folds": 2, "inner_folds": 2}
    there = skewsvm.compare(X, y, n_jobs=1, progress=False, **options)
    assert seen["here"] == []
    monkeypatch.setattr(local, "process_count", lambda runner, jobs: 0)
    assert there.held_out.equals(skewsvm.compare(X, y, progress=False, **options).held_out)
