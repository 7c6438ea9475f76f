"""A model file says where it came from, and equal fits give equal bytes."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import skewsvm
from skewsvm import TableModel, load, save
from skewsvm.cli import main
from skewsvm.tables.dataset import dataset_from_arrays
from skewsvm.tables.fingerprint import data_fingerprint

RNG = np.random.default_rng(0)
Y = RNG.random(240) < 0.2
X = pd.DataFrame(
    {
        "day": pd.date_range("2024-01-01", periods=240),
        "debt": RNG.normal(2 * Y).round(3),
        "plan": RNG.choice(["Basic", "Pro", None], 240),
    }
)
FIT = ["--method", "dec", "--param", "C=1", "--param", "gamma=0.5", "--time", "day"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("copy").mkdir()
    for path in ("my loans.csv", "copy/my loans.csv"):
        X.assign(bad=Y * 1).to_csv(path, index=False)


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def shown(path, capsys, *flags):
    capsys.readouterr()
    assert main(["inspect", path, *flags]) == 0
    return capsys.readouterr().out


def test_the_cards_command_gives_the_same_bytes_wherever_it_runs(capsys):
    elsewhere = ["--out", "copy/a.skew", "--jobs", "1", "--overwrite", "--seed", "0"]
    assert main(["fit", *elsewhere, *FIT, "--goal", "recall>=0.8", "copy/my loans.csv"]) == 0
    said, card = capsys.readouterr().out, load("copy/a.skew").card_
    assert card.command == f"skewsvm fit 'my loans.csv' {' '.join(FIT)} --goal 'recall>=0.8'"
    assert main([*shlex.split(card.command)[1:], "--out", "b.skew"]) == 0
    assert sha256("b.skew") == sha256("copy/a.skew")
    assert (card.source, card.goal) == ("my loans.csv", "recall>=0.8")
    assert card.dates == {"day": ("2024-01-01", "2024-08-27")}
    assert card.versions["numpy"] == version("numpy")
    (held_out,) = card.held_out
    assert f"finds {held_out.figures['sensitivity']:.1%} of the positives" in said
    text = shown("b.skew", capsys)
    for part in (
        sha256("b.skew"),
        card.command,
        card.fingerprint,
        "2024-08-27",
        "flatter",
        "later",
    ):
        assert part in text
    assert f"Fingerprint: {card.fingerprint}" in shown("my loans.csv", capsys, "--time", "day")


def test_a_comparison_gives_its_figures_to_the_card_and_names_the_files_hash(capsys):
    flags = ["--methods", "logistic", "--folds", "2", "--inner-folds", "2", "--jobs", "1"]
    command = ["compare", "my loans.csv", *flags, "--validation", "copy/my loans.csv"]
    assert main([*command, "--out", "a"]) == 0
    results, card = json.loads(Path("a/results.json").read_text()), load("a/model.skew").card_
    digest = sha256("a/model.skew")
    assert results["model"]["sha256"] == digest and digest in Path("a/report.html").read_text()
    assert "copy" not in card.command and "--out" not in card.command
    for held_out, part in zip(card.held_out, ("selected", "validation"), strict=True):
        for name in ("gmean", "roc_auc"):
            assert held_out.figures[name] == pytest.approx(results[part][name], abs=1e-6)
            interval = results[part]["intervals"][name]
            assert held_out.intervals[name] == pytest.approx(interval, abs=1e-6)
    assert "Nested cross-validation, in 2 folds" in shown("a/model.skew", capsys)
    assert main(["evaluate", "a/model.skew", "my loans.csv", "--out", "page.html"]) == 0
    assert digest in Path("page.html").read_text()
    assert digest in skewsvm.evaluate(load("a/model.skew"), X, Y * 1).to_html()


def test_equal_comparisons_in_python_give_the_same_bytes():
    options = {"methods": ["logistic"], "references": False, "progress": False, "folds": 2}
    first = skewsvm.compare(X, Y, n_jobs=1, out="a", **options)
    skewsvm.compare(X, Y, n_jobs=2, **options).save("b")
    assert sha256("a/model.skew") == sha256("b/model.skew") == first.results["model"]["sha256"]


def test_a_fit_in_python_has_a_card_that_tells_of_a_later_change(capsys):
    model = TableModel(monotonic_cst={"debt": 1}, inner_folds=2).fit(X, Y, sample_weight=1.5 + Y)
    assert model.card_.directions == {"debt": 1}
    assert model.card_.command == (
        "skewsvm.TableModel(monotonic_cst={'debt': 1}, inner_folds=2)"
        ".fit(X, y, sample_weight=sample_weight)"
    )
    save(model.adjusted(threshold=0.9), "moved.skew")
    assert "changed after these figures" in shown("moved.skew", capsys)
    assert not model.card_.is_adjusted


def test_the_fingerprint_follows_the_values_and_not_what_holds_them():
    def of(X, y=Y, **more):
        return data_fingerprint(dataset_from_arrays(X, y, **more))

    as_text = pd.read_csv("my loans.csv", dtype=str).drop(columns="bad")
    assert of(as_text) == of(X.assign(row_id=range(240))) == of(X)
    numbers = X[["debt"]].to_numpy()
    others = [
        of(X.assign(debt=X["debt"].mask(X.index == 7))),
        of(X.replace("Pro", "Plus")),
        of(X.rename(columns={"debt": "loan"})),
        of(X, np.roll(Y, 1)),
        of(X, sample_weight=1.5 + Y),
        of(X, groups=np.arange(240) // 2),
        of(X, times="day", entities=["plan"]),
        of(sparse.csr_matrix(numbers)),
        of(sparse.csr_matrix(2 * numbers)),
    ]
    assert len({of(X), *others}) == len(others) + 1


def test_a_streamed_tables_card_has_the_dates_of_all_its_rows():
    days = pd.date_range("2001-01-01", periods=6000)
    table = pl.from_pandas(pd.DataFrame({"day": days, "a": np.random.default_rng(0).random(6000)}))
    table = table.with_columns(bad=pl.col("a") > 0.98)
    card = TableModel("logistic", max_rows=1000, inner_folds=2).fit(table.lazy(), "bad").card_
    assert card.dates == {"day": ("2001-01-01", f"{days[-1]:%Y-%m-%d}")}
    assert 800 < card.kept_rows < 1200 and "weight" not in card.command


def test_an_older_file_has_no_card(capsys):
    path = str(Path(__file__).parents[1] / "releases" / "0.2.0" / "models" / "table-dec-2.skew")
    assert load(path).card_ is None and "no card" in shown(path, capsys)


def test_a_models_bytes_do_not_depend_on_the_hash_seed(tmp_path):
    script = (
        "import sys, skewsvm; X, y = skewsvm.load_example('yeast4');"
        "models = skewsvm.FuzzySVC(), skewsvm.EnsembleSVC(random_state=0);"
        "[skewsvm.save(m.fit(X, y), f'{sys.argv[1]}-{k}.skew') for k, m in enumerate(models)]"
    )
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run(
            [sys.executable, "-c", script, seed], env=environment, check=True, cwd=tmp_path
        )
    for k in range(2):
        assert len({(tmp_path / f"{seed}-{k}.skew").read_bytes() for seed in "12"}) == 1
