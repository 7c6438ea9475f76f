import json
import signal

import pytest

from skewsvm import load
from skewsvm.comparison import folder
from skewsvm.comparison.engine import Interrupted
from skewsvm.errors import InputError
from skewsvm.report import page
from tests.data import blobs

X, Y = blobs(120, 18, shift=1.5)
FILES = ["held_out.csv", "model.skew", "report.html", "results.json"]
METHODS = ["dec", "undersample", "smote"]


def interrupt(run, out, after, **engine):
    def listener(event):
        if event.done >= after:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as caught:
        run(X, Y, METHODS, n_jobs=1, engine={"out": out, "listener": listener, **engine})
    return caught.value


@pytest.mark.parametrize("after", [1, 5, 9])
def test_the_same_call_resumes_and_ends_with_the_same_results(run, timeless, tmp_path, after):
    interrupt(run, tmp_path, after)
    assert json.loads((tmp_path / "results.json").read_text())["partial"] is True
    events = []
    resumed = run(X, Y, METHODS, engine={"out": tmp_path, "listener": events.append})
    assert events[0].resumed == after
    assert (events[-1].done, events[-1].total, events[-1].remaining) == (11, 11, 0)
    assert timeless(resumed.results) == timeless(run(X, Y, METHODS).results)
    assert json.loads((tmp_path / "results.json").read_text()) == resumed.results
    assert (load(tmp_path / "model.skew").score_samples(X) == resumed.model.score_samples(X)).all()
    assert sorted(path.name for path in tmp_path.iterdir()) == FILES


def test_a_partial_report_holds_the_finished_methods_only(run, tmp_path):
    results = interrupt(run, tmp_path, 5).results
    assert [row["status"] for row in results["methods"].values()] == ["ok", "skipped", "skipped"]
    assert "interrupted" in results["methods"]["smote"]["reason"]
    assert results["model"] is None and results["selected"]["method"] == "dec"


@pytest.mark.parametrize(
    "change",
    [{"X": X + 1e-9}, {"y": Y[::-1]}, {"seed": 1}, {"goal": "f1"}, {"spaces": {"dec": {"C": [1]}}}],
)
def test_changed_data_or_options_reuse_nothing(run, tmp_path, change):
    interrupt(run, tmp_path, 2)
    events = []
    engine = {"out": tmp_path, "listener": events.append}
    run(**{"X": X, "y": Y, "methods": METHODS, **change}, engine=engine)
    assert events[0].resumed == 0


@pytest.mark.parametrize("place", [0, 40, 70, 500, -30, -1])
def test_a_checkpoint_with_a_flipped_bit_is_done_again(run, tmp_path, place):
    interrupt(run, tmp_path, 2)
    damaged = next(tmp_path.rglob("*-0.job"))
    content = bytearray(damaged.read_bytes())
    content[place] ^= 4
    damaged.write_bytes(content)
    events = []
    run(X, Y, METHODS, engine={"out": tmp_path, "listener": events.append})
    assert events[0].resumed == 1


def test_a_second_run_into_a_folder_is_refused_at_its_start(run, tmp_path):
    def start_another(event):
        with pytest.raises(InputError, match="Another run is writing"):
            run(X, Y, engine={"out": tmp_path, "overwrite": True, "listener": pytest.fail})

    run(X, Y, ["dec"], engine={"out": tmp_path, "listener": start_another})
    assert sorted(path.name for path in tmp_path.iterdir()) == FILES


@pytest.mark.parametrize("failing", ["save", "render_page", "to_csv", "to_json"])
def test_a_failed_write_leaves_the_earlier_run_whole(run, tmp_path, monkeypatch, failing):
    def full_disk(*_, **__):
        raise OSError("No space left on device")

    run(X, Y, ["dec"], engine={"out": tmp_path})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(folder, failing, full_disk)
    with pytest.raises(OSError, match="No space"):
        run(X, Y, METHODS, engine={"out": tmp_path, "overwrite": True})
    assert {path: path.read_bytes() for path in before} == before


def test_ctrl_c_while_the_page_is_written_leaves_a_finished_run(run, tmp_path, monkeypatch):
    def render_page(*arguments, **options):
        signal.raise_signal(signal.SIGINT)
        return page.render_page(*arguments, **options)

    monkeypatch.setattr(folder, "render_page", render_page)
    with pytest.raises(KeyboardInterrupt):
        run(X, Y, ["dec"], engine={"out": tmp_path})
    assert sorted(path.name for path in tmp_path.iterdir()) == FILES
    assert json.loads((tmp_path / "results.json").read_text())["partial"] is False


def test_another_runs_results_are_replaced_only_when_asked_and_only_at_the_end(run, tmp_path):
    for _ in range(2):  # the same run may replace its own
        run(X, Y, ["dec"], engine={"out": tmp_path})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert not interrupt(run, tmp_path, 2, overwrite=True).written
    with pytest.raises(InputError, match=r"another run's results.json, model.skew.*overwrite="):
        run(X, Y, METHODS, engine={"out": tmp_path})
    assert all(path.read_bytes() == content for path, content in before.items())
    run(X, Y, METHODS, engine={"out": tmp_path, "overwrite": True})
    assert "smote" in json.loads((tmp_path / "results.json").read_text())["methods"]


def test_a_strangers_model_and_an_unusable_folder_are_refused_before_any_work(run, tmp_path):
    (tmp_path / "model.skew").write_text("mine")
    for out in (tmp_path, tmp_path / "model.skew" / "below"):
        with pytest.raises(InputError, match=r"another run's|Cannot write"):
            run(X, Y, engine={"out": out, "listener": pytest.fail})
    assert [path.name for path in tmp_path.iterdir()] == ["model.skew"]
