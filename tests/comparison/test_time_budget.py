import time
from types import SimpleNamespace

import pytest

from skewsvm.comparison import cross_validation
from skewsvm.comparison.outcomes import FitFailure, Job
from skewsvm.comparison.running.progress import show_progress
from skewsvm.comparison.running.schedule import Schedule
from skewsvm.core import compiler
from skewsvm.model_selection.settings import TuningSettings
from skewsvm.table_model import training
from tests.data import blobs

JOBS = [Job(name, fold) for name in ("plain", "dec") for fold in range(3)]


def test_no_time_at_all_still_gives_a_model_and_says_what_it_cost(run):
    results = run(*blobs(2900, 100, 1.5), ["plain", "dec"], time_budget=1e-6).results
    assert results["selected"]["method"] == "dec" and results["selected"]["gmean"] > 0.8
    assert results["methods"]["plain"]["reason"] == "It did not fit in the time budget."
    assert "weighted samples of 300 training rows" in results["evaluation"]["notes"][0]
    assert "over the time budget of 1e-06 s" in results["evaluation"]["notes"][-1]


@pytest.mark.parametrize("rows", [500, 4000])
def test_an_ample_budget_changes_no_figure(run, rows):
    free, limited = (run(*blobs(rows, 40), ["dec"], time_budget=s).results for s in (None, 1e6))
    assert free["selected"] == limited["selected"]


def test_a_failure_frees_the_time_of_the_methods_later_folds():
    schedule = Schedule(dict.fromkeys(JOBS, 1.0), time.monotonic() + 6000, "dec")
    assert schedule.take(workers=2)[1].seconds == pytest.approx(2000, rel=0.01)
    schedule.finish(JOBS[0], FitFailure("failed", ""))
    job, allowance = schedule.take(workers=2)
    assert job == JOBS[3] and allowance.seconds == pytest.approx(4000, rel=0.01)


def test_a_worker_keeps_to_its_own_folds_while_they_last():
    schedule = Schedule(dict.fromkeys(JOBS, 1.0), None, "dec")
    assert [schedule.take(2, worker=1)[0].fold for _ in JOBS] == [1, 1, 0, 2, 0, 2]
    assert schedule.take(2, worker=1) is None


@pytest.mark.parametrize(("seconds", "is_advised"), [(None, True), (1e5, False)])
def test_a_long_run_says_at_its_start_how_to_bound_it(
    run, monkeypatch, capsys, seconds, is_advised
):
    monkeypatch.setattr(cross_validation, "_MANY_ROWS", 100)
    monkeypatch.setattr(cross_validation, "_SECONDS_PER_ROW", 1.0)
    with show_progress() as listener:
        run(*blobs(180, 20), ["dec"], n_jobs=1, time_budget=seconds, engine={"listener": listener})
    advice = "This will take roughly 10 min. To bound it, give time_budget=SECONDS"
    assert capsys.readouterr().err.startswith(advice) == is_advised


@pytest.mark.parametrize(
    ("spell", "cause"),
    [
        ((-11, -2), "9.0 s went to compiling for this processor, which later runs skip."),
        ((-20, -8), "4.0 s went to compiling for this processor, which later runs skip, and the"),
        ((-30, -20), "even the smallest fits"),
    ],
)
def test_an_overrun_blames_only_the_compiling_within_it(monkeypatch, spell, cause):
    monkeypatch.setattr(compiler, "_spells", [spell])
    monkeypatch.setattr(training, "time", SimpleNamespace(monotonic=lambda: 0.0))
    (note,) = training.overrun_notes(TuningSettings(time_budget=5), 12.0)
    assert note.startswith(f"This took 12.0 s, over the time budget of 5 s: {cause}")
