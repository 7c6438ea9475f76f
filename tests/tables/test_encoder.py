"""`TableEncoder` as a scikit-learn transformer, and in a model file."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from skewsvm import CostSensitiveSVC, InputError, SkewSVMWarning, TableEncoder, load, save
from skewsvm.errors import TooLarge
from skewsvm.tables import limits
from skewsvm.tables.encodings import Crossing, Lookup, MissingFlags, Numbers, Words
from skewsvm.tables.kinds import number
from skewsvm.tables.reading import parse_training_rows
from tests.tables.tables import orders

X, Y = orders()


@pytest.fixture(scope="module")
def fitted():
    return TableEncoder().fit(X, Y)


@parametrize_with_checks([TableEncoder()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_each_column_gets_its_kind_and_the_choices_can_be_listed(fitted):
    described = fitted.describe()
    kinds = ["identifier", "number", "number", "category", "category", "category", "date"]
    assert described["kind"].to_list() == [*kinds, "free text"]
    uses = dict(described["column", "use"].rows())
    assert uses["age"] == "scaled, a missing-value indicator"
    assert uses["shop"] == "target encoding of 30 levels"
    assert uses["plan"] == "one-hot encoding of 3 levels, crossed with others"
    assert described["outputs"][2].to_list() == ["age", "age missing"]
    assert "'order_id' was left out" in fitted.notes_[0]


def test_the_choices_can_be_overridden():
    encoder = TableEncoder(categories=["AMOUNT", "remark"], numbers=1, free_text="shop", drop=[7])
    kinds = encoder.fit(X, Y).kinds_
    names = "order_id", "amount", "shop", "remark"
    assert [kinds[name] for name in names] == ["number", "category", "free text", "category"]
    assert "placed" not in kinds
    with pytest.raises(InputError, match=r"'age' is both numbers and categories"):
        TableEncoder(categories="age", numbers="age").fit(X)
    with pytest.raises(InputError, match="drop is 'size', but X has no such column"):
        TableEncoder(drop="size").fit(X)


def test_every_container_gives_the_same_output(fitted):
    expected = fitted.transform(X)
    assert expected.flags.c_contiguous
    polars = pl.DataFrame({name: X[name].to_numpy() for name in ("amount", "age", "placed")})
    polars = polars.with_columns(pl.Series(n, X[n].tolist()) for n in X if n not in polars.columns)
    for rows in (polars, X[X.columns[::-1]], X.to_numpy(), X.astype({"placed": str})):
        assert_allclose(fitted.transform(rows), expected, atol=1e-12)
    assert_allclose(TableEncoder().fit(polars[list(X)], Y).transform(X), expected, atol=1e-12)


def test_a_subset_of_a_parsed_table_is_encoded_as_those_rows_alone():
    parsed, _ = parse_training_rows(X)
    on_parsed, on_raw = TableEncoder(), TableEncoder()
    rows = np.arange(900)
    assert_allclose(
        on_parsed.fit_transform(parsed[rows], Y[rows]),
        on_raw.fit_transform(X.iloc[rows], Y[rows]),
        atol=1e-9,
    )
    assert_allclose(on_parsed.transform(parsed[900:]), on_raw.transform(X[900:]), atol=1e-9)


def test_one_row_of_plain_arrays_is_encoded_as_in_a_batch(fitted):
    expected = fitted.transform(X)
    for i in range(8):
        row = X.iloc[i]
        columns = {name: np.array([row[name]], dtype=float) for name in ("amount", "age")}
        columns["placed"] = np.array([row["placed"].timestamp()])
        for name in ("plan", "channel", "shop", "remark"):
            columns[name] = np.array([row[name]], dtype=object)
        assert_allclose(fitted.encode(columns), expected[[i]], atol=1e-12)
    assert fitted.transform(X[:0]).shape == (0, fitted.n_columns_)


def test_later_trouble_is_named(fitted):
    with pytest.raises(InputError, match="needs: 'shop'"):
        fitted.transform(X.drop(columns="shop"))
    with pytest.warns(SkewSVMWarning, match="'age' has 1 cell that cannot be read, such as 'old'"):
        encoded = fitted.transform(X[:1].assign(age="old"))
    assert_array_equal(encoded, fitted.transform(X[:1].assign(age=np.nan)))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output_names_the_columns(library):
    encoder = TableEncoder().set_output(transform=library)
    for frame in (encoder.fit_transform(X, Y), encoder.transform(X)):
        assert list(frame.columns) == encoder.get_feature_names_out().tolist()
    assert {"amount", "age missing", "plan=b", "shop rate", "remark words"} < set(frame.columns)


def test_an_array_takes_its_names_from_a_pipeline():
    encoder = TableEncoder().fit([[1.0, 2.0], [np.nan, 3.0], [2.0, 5.0]])
    assert encoder.get_feature_names_out(["a", "b"]).tolist() == ["a", "b", "a missing"]


def test_in_a_cross_validated_pipeline_it_beats_its_unlabelled_self():
    model = make_pipeline(TableEncoder(), CostSensitiveSVC(C=0.3))
    unlabelled = TableEncoder().fit_transform(X)
    skill, without = (
        cross_val_score(estimator, rows, Y, cv=3, scoring="roc_auc").mean()
        for estimator, rows in ((model, X), (model[-1], unlabelled))
    )
    assert skill > without + 0.02


def test_without_labels_or_with_only_continuous_numbers_nothing_reads_them():
    unlabelled = TableEncoder().fit(X)
    assert not unlabelled.reads_y_
    assert_array_equal(TableEncoder().fit_transform(X), unlabelled.transform(X))
    names = set(unlabelled.get_feature_names_out())
    assert {"shop=s3", "remark has refund", "placed hour sine"} < names
    assert "placed month sine" not in names  # under a year, so it would be a trend
    numbers = np.random.default_rng(0).normal(size=(2000, 3))
    assert not TableEncoder().fit(numbers, numbers[:, 0] * numbers[:, 1] > 1).reads_y_


def test_many_classes_get_a_rate_each():
    classes = np.where(X["shop"] == "s7", "lost", np.where(Y, "fraud", "ok"))
    encoder = TableEncoder().set_output(transform="pandas")
    encoded = encoder.fit_transform(X, classes)
    assert {f"shop rate of {label}" for label in classes} < set(encoded)
    rates = encoded["shop rate of lost"]
    assert rates[classes == "lost"].min() > rates[classes != "lost"].max()


def test_the_labels_names_and_the_weights_unit_decide_nothing():
    weight = np.random.default_rng(0).uniform(1, 3, len(Y))
    expected = TableEncoder().fit_transform(X, Y, weight)
    renamed = np.where(Y, "bad", "good")
    assert_allclose(TableEncoder().fit_transform(X, renamed, 1000 * weight), expected, atol=1e-8)


def test_a_row_of_weight_zero_teaches_nothing():
    weight = np.r_[np.ones(900), np.zeros(len(Y) - 900)]
    alone = TableEncoder()
    expected = np.vstack([alone.fit_transform(X[:900], Y[:900]), alone.transform(X[900:])])
    assert_allclose(TableEncoder().fit_transform(X, Y, weight), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": Y[1:]}, "but y has"),
        ({"y": X["amount"]}, "continuous"),
        ({"y": Y, "groups": X["age"]}, "groups is missing in row"),
        ({"sample_weight": -np.ones(len(Y))}, "never negative"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder().fit(X, **arguments)


def test_a_sparse_matrix_stays_sparse_with_the_distances_of_the_dense_one():
    matrix = sparse.random(50, 6, 0.5, format="csr", random_state=0) * 100
    weight = np.arange(50) % 3
    scaled = TableEncoder().fit_transform(matrix, sample_weight=weight)
    assert scaled.nnz == matrix.nnz
    peer = StandardScaler(with_mean=False).fit(matrix, sample_weight=weight)
    assert_allclose(scaled.toarray(), peer.transform(matrix).toarray())


def test_the_cell_limit_refuses_before_anything_is_encoded(monkeypatch):
    parsed, _ = parse_training_rows(X)
    monkeypatch.setattr(limits, "MAX_CELLS", 10 * len(Y))
    monkeypatch.setattr(number, "fit_curve", None)
    with pytest.raises(TooLarge, match="The encoded table"):
        TableEncoder().fit(parsed, Y)


def test_it_survives_a_model_file_and_a_pickle(fitted, tmp_path):
    assert {type(e) for e in fitted.encodings_} == {Numbers, MissingFlags, Lookup, Crossing, Words}
    save(fitted, tmp_path / "encoder.skew")
    for copy in (load(tmp_path / "encoder.skew"), pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(copy.transform(X), fitted.transform(X))


@pytest.mark.parametrize(
    ("record", "field"),
    [
        *[(Numbers, field) for field in ("starts", "knots", "heights", "fills")],
        *[(Crossing, field) for field in ("keys", "table", "factors")],
        *[(Lookup, "table"), (Words, "weights"), (Words, "terms")],
    ],
)
def test_a_record_refuses_parts_that_do_not_fit(fitted, record, field):
    encoding = next(e for e in fitted.encodings_ if isinstance(e, record))
    with pytest.raises(InputError, match="inconsistent model"):
        replace(encoding, **{field: getattr(encoding, field)[1:]})


def test_a_file_whose_encodings_miss_a_column_is_refused(fitted, tmp_path):
    broken = pickle.loads(pickle.dumps(fitted))
    broken.encodings_ = broken.encodings_[1:]
    save(broken, tmp_path / "encoder.skew")
    with pytest.raises(InputError, match="miss their columns"):
        load(tmp_path / "encoder.skew")


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_a_handful_of_rows_gives_finite_output(rows):
    parsed, _ = parse_training_rows(X)
    for extra in ({}, {"groups": np.zeros(rows)}, {"times": np.zeros(rows)}):
        encoder = TableEncoder()
        assert np.isfinite(encoder.fit_transform(parsed[:rows], np.arange(rows) % 2, **extra)).all()
        assert np.isfinite(encoder.transform(parsed)).all()


def test_a_level_is_matched_however_it_is_spelled():
    encoder = TableEncoder().fit(
        pd.DataFrame({"town": ["b", "a", "A", None], "on": [True, False] * 2})
    )
    later = pd.DataFrame({"Town": [" B", "a", "?", "new"], "on": [1, 0, 1, 5]})
    flag = np.sqrt(2)
    expected = [[flag, 0, 0, 0], [0, flag, 0, 2], [0, 0, flag, 0], [0, 0, 0, 1]]
    assert_allclose(encoder.transform(later), expected)


def test_a_well_filled_sparse_matrix_has_the_distances_of_the_dense_one():
    X = sparse.random(50, 6, 0.5, format="csr", random_state=0) * 100
    scaled = TableEncoder().fit_transform(X)
    assert scaled.nnz == X.nnz
    assert np.allclose(scaled - scaled.mean(axis=0), StandardScaler().fit_transform(X.toarray()))


def test_in_text_like_data_rare_columns_do_not_outweigh_common_ones():
    X = (sparse.random(200, 300, 0.02, format="csr", random_state=0) > 0).astype(float)
    scaled = TableEncoder().fit_transform(X)
    assert np.ptp(scaled.data) == 0
    assert scaled.toarray().var(axis=0).mean() == pytest.approx(1)
