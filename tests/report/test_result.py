import json
import re

import numpy as np
import pytest

import skewsvm
from skewsvm import InputError, load
from skewsvm.report.terminal import answer_text, ranked_table, table_notes
from tests.data import blobs


def test_the_frame_holds_the_results_in_rank_order(binary):
    frame, results = binary.to_frame(), binary.results
    assert list(frame.index) == [*results["methods"], "whole procedure"]
    assert frame["rank"].dropna().tolist() == [1, 2, 3]
    assert frame.loc["dec", "roc_auc"] == results["methods"]["dec"]["roc_auc"]
    interval = frame.loc["whole procedure", ["goal_low", "goal_high"]].tolist()
    assert interval == results["selected"]["intervals"]["goal_value"]


def test_save_writes_all_three_files_and_keeps_another_runs(binary, noise, claims, tmp_path):
    report = binary.save(tmp_path / "my results")
    assert "predict model.skew <var>NEW_DATA</var>" in re.sub("</?span>", "", report.read_text())
    assert json.loads(report.with_name("results.json").read_text()) == binary.results
    X, _ = claims
    assert (load(report.with_name("model.skew")).predict(X) == binary.model.predict(X)).all()
    with pytest.raises(InputError, match="another run"):
        noise.save(report.parent)
    assert "No signal" in noise.save(report.parent, overwrite=True).read_text()


def test_the_recorded_call_repeats_the_run(quick_compare, tmp_path, capsys):
    X, y = blobs(100, 20)
    groups = np.arange(120) // 2
    first = quick_compare(X, y, ["dec"], goal="f2", groups=groups, random_state=3, out=tmp_path)
    assert capsys.readouterr() == ("", "")
    assert (tmp_path / "report.html").read_text() == first.to_html()
    names = {"skewsvm": skewsvm, "X": X, "y": y, "groups": groups}
    again = eval(first.results["run"]["command"], names)
    assert again.results["run"]["fingerprint"] == first.results["run"]["fingerprint"]
    assert "steps" in capsys.readouterr().err


def test_the_notebook_view_and_the_printed_text_keep_labels_as_text(binary, multiclass):
    view = binary._repr_html_()
    assert "&lt;u&gt;outcome&lt;/u&gt;" in view and "<u>" not in view and "<script" not in view
    assert "whole procedure" in view
    assert repr(binary).startswith("The model finds") and "\x1b" not in repr(binary)
    assert "3 classes" in multiclass._repr_html_()


@pytest.mark.parametrize(("steps", "finished"), [(0, 0), (5, 1)])
def test_ctrl_c_leaves_a_report_that_says_it_is_partial(
    steps, finished, quick_compare, interrupt, tmp_path
):
    options = {"out": tmp_path, "n_jobs": 1, "folds": 2}
    results, page = interrupt(steps, **options), (tmp_path / "report.html").read_text()
    done = sum(row["status"] == "ok" for row in results["methods"].values())
    assert finished <= done < 3 and f"{done} of 3 methods finished" in page
    assert "This report is partial" in page and "NEW_DATA" not in page
    assert answer_text(results).startswith("Partial results.")
    assert len(ranked_table(results)[1]) == done + bool(done)
    assert table_notes(results)[-1].startswith("Skipped")

    quick_compare(*blobs(100, 20, shift=2), **options)
    assert "partial" not in (tmp_path / "report.html").read_text()
