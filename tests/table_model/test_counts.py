"""A rolled-up table against the rows that it stands for, and weights that are no counts."""

import json
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit

from skewsvm import AutoSVC, InputError, SkewSVMWarning, TableModel, compare, load
from skewsvm.cli import main
from skewsvm.tables import weights
from skewsvm.tables.dataset import dataset_from_arrays

COLUMNS = ["region", "age"]
QUICK = {"methods": ["logistic"], "references": False, "folds": 3, "progress": False, "n_jobs": 1}


def risk(X):
    return expit(-3.5 + 1.5 * X["region"].isin(["B", "E"]) + (X["age"] - 20) / 30).to_numpy()


def cases(rows=4000, signal=True, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"region": rng.choice([*"ABCDEF"], rows), "age": rng.choice([20, 40, 60], rows)}
    )
    return X.assign(y=np.where(rng.random(rows) < (risk(X) if signal else 0.1), "yes", "no"))


def rolled_up(table):
    """The rare class comes first, so that of two equal classes it would not be chosen."""
    rolled = table.value_counts().rename("n").reset_index()
    return rolled.sort_values(["y", *COLUMNS], ascending=False, ignore_index=True)


ROLLED = rolled_up(cases())
X, Y, N = ROLLED[COLUMNS], ROLLED["y"], ROLLED["n"]
UNROLLED = ROLLED.loc[ROLLED.index.repeat(N)]


def read(X=X, y=Y, weight=N, **options):
    return dataset_from_arrays(X, y, sample_weight=weight, **options)


@pytest.mark.parametrize("model", [TableModel("logistic"), AutoSVC(random_state=0)], ids=repr)
def test_counts_give_the_unrolled_tables_model(model):
    expected = model.fit(UNROLLED[COLUMNS], UNROLLED["y"]).predict_proba(X)
    found = model.fit(X, Y, sample_weight=N).predict_proba(X)
    assert model.pos_label_ == "yes"
    assert_allclose(found, expected, atol=1e-9)
    assert abs(found[:, 1] - risk(X)).mean() < 0.02
    assert "36 rows stand for 4,000 cases" in model.notes_[0]
    assert len(getattr(model, "oof_scores_", X)) == len(X)


def test_a_comparison_counts_cases():
    result = compare(X, Y, sample_weight=N, validation=(X, Y, N), **QUICK)
    expected = compare(UNROLLED[COLUMNS], UNROLLED["y"], **QUICK).results
    assert result.results["selected"] == expected["selected"]
    assert result.results["verdicts"]["no_signal"] is False
    assert result.results["data"]["weights_are_counts"]
    assert result.results["validation"]["rows"] == 4000
    assert_array_equal(np.bincount(result.held_out["row"]), N)
    assert "taken as counts" in " ".join(repr(result).split())


def test_counts_without_signal_show_none():
    noise = rolled_up(cases(signal=False))
    result = compare(noise[COLUMNS], noise["y"], sample_weight=noise["n"], **QUICK)
    assert result.results["verdicts"]["no_signal"]


@pytest.mark.parametrize("unit", [1000, 1e-3, 1 / 4000])
def test_the_unit_adds_no_evidence(unit):
    dataset = read(weight=N * unit)
    assert_array_equal(dataset.rows, UNROLLED.index)
    assert ("multiples of 1000" in dataset.notes[-1]) == (unit > 1)


@pytest.mark.parametrize("is_rolled_up", [True, False])
@pytest.mark.parametrize("whole", [True, False])
def test_survey_weights_are_not_counts(is_rolled_up, whole):
    table = cases(600)
    table["w"] = np.random.default_rng(0).uniform(100, 900, len(table)).round(0 if whole else 6)
    if is_rolled_up:
        table = table.groupby([*COLUMNS, "y"], as_index=False).sum()
    with pytest.warns(SkewSVMWarning, match="'counts'") if is_rolled_up else nullcontext():
        dataset = read(table[COLUMNS], table["y"], table["w"])
    assert not dataset.are_counts
    assert_array_equal(dataset.weights, table["w"])
    assert (dataset.groups is not None) == is_rolled_up


def test_small_whole_weights_of_ordinary_rows_are_not_counts():
    table = cases(600)
    assert not read(table[COLUMNS], table["y"], np.where(table["y"] == "yes", 1, 4)).are_counts


def test_relative_weights_keep_a_combination_on_one_side():
    result = compare(X, Y, sample_weight=N, weight_kind="relative", **QUICK)
    folds = result.held_out.join(X, on="row").groupby(COLUMNS)["fold"].nunique()
    assert (len(result.held_out), folds.max()) == (36, 1)
    assert (result.model.pos_label_, result.model.weight_kind) == ("yes", "relative")


def test_rolled_up_tables_in_other_shapes_are_found():
    extra = ROLLED[Y == "no"].assign(y="maybe")
    more = pd.concat([ROLLED, extra], ignore_index=True)
    assert read(more[COLUMNS], more["y"], more["n"], positive="yes").are_counts
    assert read(drop="age").are_counts
    assert read(X.assign(share=N / N.sum()), drop="share").are_counts
    assert read(sparse.csr_matrix(pd.get_dummies(X, dtype=float))).are_counts
    dated = read(X[["region"]], times=X["age"])
    assert dated.are_counts and (np.diff(dated.times) >= 0).all()


def test_many_cases_share_rows_and_the_rare_ones_last(monkeypatch):
    monkeypatch.setattr(weights, "_MOST_CASES", 2500)
    dataset = read()
    assert 2500 <= len(dataset.rows) <= 2500 + len(X)
    assert_allclose(np.bincount(dataset.rows, dataset.weights), N)
    assert (dataset.weights[dataset.labels == "yes"] == 1).all()


def test_counts_can_be_declared():
    numbers, y = np.arange(8.0)[:, None], np.arange(8) > 5
    assert len(read(numbers, y, np.full(8, 200), weight_kind="counts").rows) == 1600
    for weight, kind, message in [
        (np.full(8, 2.5), "counts", "whole number, but one is 2.5"),
        (None, "counts", "needs sample_weight="),
        (None, "frequency", "weight_kind"),
    ]:
        for model in (TableModel, AutoSVC):
            with pytest.raises(InputError, match=message):
                model(weight_kind=kind).fit(numbers, y, sample_weight=weight)


def test_the_commands_take_counts(tmp_path, capsys):
    ROLLED.to_csv(data := str(tmp_path / "rolled.csv"))  # with the index, as pandas writes it
    model, flags = str(tmp_path / "model.skew"), ["--target", "y", "--weight", "n"]
    assert main(["fit", data, *flags, "--method", "logistic", "--out", model]) == 0
    assert "taken as counts" in capsys.readouterr().out
    assert abs(load(model).predict_proba(X)[:, 1] - risk(X)).mean() < 0.02
    for kind, rows in [("counts", 4000), ("relative", 36)]:
        assert main(["evaluate", model, data, *flags, "--weight-kind", kind, "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["rows"] == rows
