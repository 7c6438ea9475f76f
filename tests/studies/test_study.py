"""`study` and `skewsvm study`, from data sets to files."""

import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from imblearn.metrics import geometric_mean_score
from matplotlib.figure import Figure
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score, make_scorer, roc_auc_score
from sklearn.naive_bayes import GaussianNB

from skewsvm import InputError, SkewSVMWarning, compare, study
from skewsvm.cli import main
from skewsvm.comparison.running.jobs import Runner
from skewsvm.report.study.latex import to_latex
from skewsvm.studies.statistics import analyse
from tests.data import blobs

SETS = {f"set {k}": blobs(60, 15, shift=1.5, seed=k) for k in range(2)}
QUICK = {"folds": 2, "inner_folds": 2, "progress": False}
SPACES = {"dec": {"C": [1.0, 4.0]}}
AWKWARD = "[a]_b & 5% #$^~\\{<script> é 数"


class FailsOnWideRows(GaussianNB):
    def fit(self, X, y):
        if X.shape[1] > 2:
            raise RuntimeError("too wide")
        return super().fit(X, y)


@pytest.fixture(scope="module")
def result():
    sets = SETS | {AWKWARD: blobs(60, 15, seed=5)}
    methods = {AWKWARD: GaussianNB(), "dec": "dec", "plain": "plain"}
    spaces = SPACES | {"plain": {"C": [1.0]}}
    return study(sets, methods, metric="balanced_accuracy", repeats=2, spaces=spaces, **QUICK)


@pytest.fixture
def jobs(monkeypatch):
    """The method of each job that is run."""
    started, run = [], Runner.run

    def spy(self, job, allowance):
        started.append(job.method)
        return run(self, job, allowance)

    monkeypatch.setattr(Runner, "run", spy)
    return started


@pytest.mark.parametrize(
    ("metric", "function", "column"),
    [
        (None, balanced_accuracy_score, "label"),
        ("gmean", geometric_mean_score, "label"),
        ("roc_auc", roc_auc_score, "score"),
    ],
)
def test_the_table_holds_each_folds_figure(result, metric, function, column):
    folds = result.held_out.groupby(["set", "method", "fold"])[["actual", column]]
    figures = folds.apply(lambda fold: function(fold["actual"], fold[column]))
    cells = figures.groupby(["set", "method"])
    assert set(cells.size()) == {4}
    for spread, expected in ((False, cells.mean()), (True, cells.std())):
        found = result.to_frame(metric, spread=spread)
        pd.testing.assert_frame_equal(found, expected.unstack(), check_like=True)


def test_methods_keep_their_order_and_the_first_is_the_control(result):
    assert result.to_frame().columns.tolist() == [AWKWARD, "dec", "plain"]
    assert result.ranking()["wins"].isna().to_dict() == {
        AWKWARD: True,
        "dec": False,
        "plain": False,
    }


@pytest.mark.parametrize("threshold", ["tuned", "native"])
def test_a_method_scores_as_it_does_in_a_comparison(threshold):
    options = {"methods": ["dec"], "spaces": SPACES, "threshold": threshold, **QUICK}
    alone = compare(*SETS["set 0"], references=False, **options).held_out.sort_values("row")
    ours = study(SETS, **options).held_out.query("set == 'set 0'").sort_values("row")
    assert ours["label"].tolist() == alone["label"].tolist()


def test_names_stay_text_on_the_page_and_in_the_diagram(result):
    assert "<script>" not in result.to_html() and "&lt;script&gt;" in result.to_html()
    ax = result.plot_critical_difference("gmean", Figure().subplots())
    for method, rank in result.ranking("gmean")["mean_rank"].items():
        assert any(method in t.get_text() and f"{rank:.2f}" in t.get_text() for t in ax.texts)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
@pytest.mark.parametrize("layout", ["onecolumn", "twocolumn"])
def test_the_table_compiles_and_fits_the_page(result, layout, tmp_path):
    (tmp_path / "table.tex").write_text(result.to_latex() + to_latex(wide(result, 10), "gmean"))
    body = r"{article}\begin{document}\input{table}\end{document}"
    (tmp_path / "paper.tex").write_text(rf"\documentclass[{layout}]{body}")
    command = ["pdflatex", "-halt-on-error", "paper"]
    assert b"Overfull" not in subprocess.check_output(command, cwd=tmp_path, input=b"")
    assert f"{result.to_frame().loc['set 1', 'dec']:.3f}" in result.to_latex()


def wide(result, count):
    """The study with this many methods of long names."""
    methods = [f"sklearn.tree:DecisionTreeClassifier{k}" for k in range(count)]
    figures = {name: {method: [0.5, 0.6] for method in methods} for name in SETS}
    changes = {"methods": methods, "sets": SETS, "control": "dec"}
    return result.results | changes | {"analyses": {"gmean": analyse(figures, "dec", "G", True)}}


@pytest.mark.parametrize(("count", "columns"), [(5, [5]), (6, [3, 3]), (11, [4, 4, 3])])
def test_no_method_is_left_alone_in_a_table(result, count, columns):
    layouts = re.findall(r"tabular}{l(c+)}", to_latex(wide(result, count), "gmean"))
    assert list(map(len, layouts)) == columns


def test_a_bad_set_or_a_failing_method_stops_nothing_else():
    sets = SETS | {"wide": blobs(60, 15, columns=4), "tiny": blobs(30, 1), "odd": 7}
    with pytest.warns(SkewSVMWarning) as caught:
        found = study(sets, [GaussianNB(), FailsOnWideRows()], **QUICK)
    said = " ".join(str(warning.message) for warning in caught)
    assert all(part in said for part in ("tiny was left out", "odd was", "too wide", "omit wide"))
    assert found.to_frame().isna().sum().tolist() == [0, 1]
    assert "--" in found.to_latex() and "no result" in found.to_html()


def test_a_column_that_gives_the_answer_away_is_named():
    X, y = blobs(200, 50)
    frame = pd.DataFrame({"size": X[:, 0], "refund": 10.0 * y + X[:, 1] / 10})
    with pytest.warns(SkewSVMWarning, match="orders: .*'refund'"):
        study({"orders": (frame, y)}, [GaussianNB()], **QUICK)


def test_groups_weights_several_classes_and_a_scorer():
    X, y = blobs(60, 30, shift=2.0)
    y[:20], weight = 2, np.arange(90) % 3 + 1.0
    sets = {"three": (X, y, {"groups": np.arange(90) // 5, "sample_weight": weight})}
    found = study(sets, [GaussianNB()], metric=make_scorer(cohen_kappa_score), **QUICK)
    folds = [fold for _, fold in found.held_out.groupby("fold")]
    assert not set(folds[0]["row"] // 5) & set(folds[1]["row"] // 5)
    kappas = [
        cohen_kappa_score(f["actual"], f["label"], sample_weight=weight[f["row"]]) for f in folds
    ]
    assert found.to_frame().iloc[0, 0] == pytest.approx(np.mean(kappas))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "smote"}, "not among the methods"),
        ({"metric": "fun"}, "Unknown metric"),
        ({"metric": roc_auc_score}, "make_scorer"),
        ({"datasets": "nowhere"}, "does not exist"),
        ({"datasets": [blobs()]}, "must be a folder"),
        ({"datasets": {"tiny": blobs(30, 1)}}, "No data set can be used"),
    ],
)
def test_a_mistake_is_named_before_any_work(options, message, jobs):
    with pytest.raises(InputError, match=message):
        study(**{"datasets": SETS, "methods": ["dec"], **QUICK, **options})
    assert jobs == []


def test_an_interrupted_study_resumes(tmp_path, jobs, monkeypatch):
    options, spy = {"methods": [GaussianNB()], "n_jobs": 1, **QUICK}, Runner.run

    def interrupt(self, job, allowance):
        if len(jobs) == 3:
            raise KeyboardInterrupt
        return spy(self, job, allowance)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Runner, "run", interrupt)
        study(SETS, out=tmp_path, **options)
    resumed = study(SETS, out=tmp_path, **options)
    assert len(jobs) == 4
    pd.testing.assert_frame_equal(resumed.held_out, study(SETS, **options).held_out)


def test_a_study_may_grow_but_is_not_replaced_unasked(tmp_path, jobs):
    options = {"spaces": SPACES, "out": tmp_path, **QUICK}
    study(SETS, ["dec", GaussianNB()], **options)
    jobs.clear()
    study(SETS, ["dec", GaussianNB(), "density-knn"], control="GaussianNB", **options)
    assert set(jobs) == {"GaussianNB", "density-knn"}
    before = (tmp_path / "study.json").read_bytes()
    with pytest.raises(InputError, match="another study's"):
        study(SETS, ["dec"], **options)
    assert (tmp_path / "study.json").read_bytes() == before
    assert study(SETS, ["dec"], overwrite=True, **options).results["methods"] == ["dec"]


def test_a_cluster_gives_the_same_answers():
    distributed = pytest.importorskip("distributed")
    options = {"methods": ["dec", GaussianNB()], "spaces": SPACES, **QUICK}
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        spread = study(SETS, scheduler=client, **options)
    pd.testing.assert_frame_equal(spread.held_out, study(SETS, **options).held_out)


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sets").mkdir()
    for name, (X, y) in zip(("a.csv", "a.csv.gz"), SETS.values(), strict=True):
        pd.DataFrame({"y": y, "u": X[:, 0], "v": X[:, 1]}).to_csv(f"sets/{name}", index=False)
    (tmp_path / "sets" / "empty.csv").touch()
    options = "--target y --folds 2 --inner-folds 2 --metric roc_auc --methods"
    assert (
        main(["study", "sets", *options.split(), "density-knn,sklearn.naive_bayes:GaussianNB"]) == 0
    )
    printed = capsys.readouterr()
    assert "by ROC AUC on 2 data sets" in printed.out and "empty was left out" in printed.err
    results = json.loads((tmp_path / "sets-study" / "study.json").read_text())
    assert list(results["sets"]) == ["a.csv", "a.csv.gz"]
    assert {"study.html", "table.tex"} < {path.name for path in (tmp_path / "sets-study").iterdir()}
