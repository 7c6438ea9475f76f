"""Every way in takes the same awkward input in the same way."""

import io
import pickle
import warnings
from copy import deepcopy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context

from skewsvm import AutoSVC, InputError, SkewSVMWarning, TableEncoder, TableModel, load, save
from skewsvm.cli import main

pytestmark = pytest.mark.filterwarnings("error::skewsvm.SkewSVMWarning")


def table(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.2
    seen = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 8000, rows), "h")
    X = pd.DataFrame(
        {
            "customer_id": rng.permutation(rows) + 1000,
            "amount": rng.normal(100 + 30 * y, 15).round(2),
            "share": np.where(rng.random(rows) < 0.5, 1.0, 1 - 2e-16),
            "town": rng.choice(["Bern", "Lyon", "Oslo"], rows),
            "day": seen.strftime("%d/%m/%Y"),
            "at": seen.strftime("%Y-%m-%dT%H:%M:%S+09:00"),
        }
    )
    return X, y


(X, Y), LATER = table(240, 0), table(200, 1)[0]
NUMBERS = ["customer_id", "amount", "share"]


class Way:
    """One of the four, fitted."""

    def __init__(self, name, folder):
        self.name, self.folder = name, folder

    def fit(self, X, **options):
        self.model = {
            "TableEncoder": TableEncoder(),
            "AutoSVC": AutoSVC(n_folds=2, random_state=0, n_jobs=1),
        }.get(self.name, TableModel("dec", space={"C": [1.0]}, inner_folds=2, n_jobs=1))
        if self.name == "commands":
            X.assign(y=Y).to_csv(self.folder / "train.csv", index=False)
            flags = ["--method", "dec", "--param", "C=1", "--param", "gamma=0.1", "--jobs", "1"]
            flags += [f"--{name}={value}" for name, value in options.items()]
            assert main(["fit", str(self.folder / "train.csv"), "--out", self.path, *flags]) == 0
            self.model = load(self.path)
        else:
            self.model.set_params(**options).fit(X, Y)
        return self

    @property
    def path(self):
        return str(self.folder / "model.skew")

    @property
    def kinds(self):
        return getattr(self.model, "encoder_", self.model).kinds_


@pytest.fixture(scope="module", params=["TableEncoder", "TableModel", "AutoSVC", "commands"])
def way(request, tmp_path_factory):
    return Way(request.param, tmp_path_factory.mktemp("way")).fit(X)


@pytest.fixture
def score(way, capsys):
    """A command's warnings and refusals are raised as Python's are."""

    def by_command(rows):
        frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame([rows])
        frame.to_csv(way.folder / "later.csv", index=False)
        capsys.readouterr()
        with warnings.catch_warnings(action="always"):
            status = main(["predict", way.path, str(way.folder / "later.csv")])
        out, err = capsys.readouterr()
        if status:
            raise InputError(err)
        if "Warning" in err:
            warnings.warn(" ".join(err.split()), SkewSVMWarning, stacklevel=1)
        return pd.read_csv(io.StringIO(out))["score"].to_numpy()

    model = deepcopy(way.model)
    in_python = getattr(model, "transform", None) or model.decision_function
    return by_command if way.name == "commands" else in_python


def test_identifiers_and_rounding_noise_are_left_out(way):
    assert way.kinds == {"amount": "number", "town": "category", "day": "date", "at": "date"}


def test_they_are_left_out_of_a_frame_of_numbers_too(way, tmp_path):
    assert Way(way.name, tmp_path).fit(X[NUMBERS]).kinds == {"amount": "number"}


SAME = {
    "columns in another order": lambda rows: rows[rows.columns[::-1]],
    "names in another case": lambda rows: rows.rename(columns=str.upper),
    "more columns": lambda rows: rows.assign(note="x"),
    "no left-out columns": lambda rows: rows.drop(columns=["customer_id", "share"]),
    "numbers as text": lambda rows: rows.assign(amount=rows["amount"].map("${:.2f}".format)),
    "levels in another case": lambda rows: rows.assign(town=" " + rows["town"].str.upper()),
    "dates in words": lambda rows: rows.assign(
        day=pd.to_datetime(rows["day"], dayfirst=True).dt.strftime("%d %B %Y")
    ),
    "times in another zone": lambda rows: rows.assign(
        at=pd.to_datetime(rows["at"]).dt.tz_convert("America/New_York")
    ),
}


@pytest.mark.parametrize("change", SAME)
def test_the_same_rows_written_otherwise_score_the_same(change, score):
    assert_allclose(score(SAME[change](LATER)), score(LATER), atol=1e-9)


@pytest.mark.parametrize("form", [lambda row: row, dict], ids=["Series", "dict"])
def test_one_row_scores_as_it_does_in_a_table(form, score):
    assert_allclose(score(form(LATER.iloc[3])), score(LATER)[3:4], atol=1e-4)


WARNED = {
    "'amount'.*unit": lambda rows: rows.assign(amount=rows["amount"] * 1000),
    "'amount' is empty": lambda rows: rows.assign(amount=None),
    "'amount' has 1 cell": lambda rows: rows.assign(amount=["much", *rows["amount"][1:]]),
    "'town' has levels not seen": lambda rows: rows.assign(town="Rome"),
    "'at' had a time zone": lambda rows: rows.assign(at=rows["at"].str[:19]),
    "'at' had a time zone in": lambda rows: rows.assign(at=pd.to_datetime(rows["at"].str[:19])),
    "'day' has a time zone": lambda rows: rows.assign(day=rows["at"]),
}


@pytest.mark.parametrize("message", WARNED)
def test_a_change_is_warned_of(message, score):
    with pytest.warns(SkewSVMWarning, match=message):
        score(WARNED[message](LATER))


REFUSED = {
    "'amount' has 200 cells": lambda rows: rows.assign(amount="high"),
    "'day' has 200 cells": lambda rows: rows.assign(day="soon"),
    "lacks 1 column": lambda rows: rows.drop(columns="town"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_scored_is_refused(message, score):
    with pytest.raises(InputError, match=message):
        score(REFUSED[message](LATER))


def test_a_date_in_words_is_a_date_in_training_too(way, tmp_path):
    fitted = Way(way.name, tmp_path).fit(X.assign(day=["14 March 2023", *X["day"][1:]])).model
    columns = getattr(fitted, "encoder_", fitted).choices_
    assert [column.missing for column in columns if column.name == "day"] == [0]


@pytest.mark.parametrize("name", ["TableEncoder", "TableModel", "commands"])
def test_one_value_may_list_several_columns(name, tmp_path):
    assert list(Way(name, tmp_path).fit(X, drop="day,at").kinds) == ["amount", "town"]


@pytest.mark.parametrize("name", ["TableEncoder", "TableModel", "AutoSVC"])
def test_a_column_of_lists_is_left_out_and_any_output_format_works(name, tmp_path):
    rows = X[["amount", "town"]].assign(tags=[["a", str(row % 3)] for row in range(len(X))])
    with config_context(transform_output="polars"):
        model = Way(name, tmp_path).fit(rows).model
        assert len((getattr(model, "transform", None) or model.predict)(rows)) == len(rows)
    assert "'tags' was left out" in " ".join(model.notes_)


def test_auto_svc_on_plain_numbers_has_the_same_way_in(tmp_path):
    rows = X[["amount"]].assign(other=X["customer_id"] % 7)
    save(AutoSVC(n_folds=2, random_state=0).fit(rows, Y), tmp_path / "m.skew")
    model = load(tmp_path / "m.skew")
    assert (model.encoder_, model.score_threshold_) == (None, 0)
    assert model.predict(rows.iloc[0]) == model.predict(pl.from_pandas(rows))[0]
    with pytest.warns(SkewSVMWarning, match="'amount'.*unit"):
        model.predict(rows.assign(amount=rows["amount"] * 1000))
    with pytest.warns(SkewSVMWarning, match="'amount' is empty"):
        filled = model.predict_proba({"amount": None, "other": 1})
    median = rows["amount"].quantile(0.5, interpolation="lower")
    assert_allclose(filled, model.predict_proba({"amount": median, "other": 1}))


def test_scoring_leaves_nothing_in_a_models_state(way):
    model = deepcopy(way.model)
    before = pickle.dumps(model._schema)
    (getattr(model, "transform", None) or model.predict)(LATER)
    assert pickle.dumps(model._schema) == before


def test_shap_may_clear_the_feature_names(way):
    model = deepcopy(way.model)
    score = getattr(model, "transform", None) or model.predict_proba
    expected = score(LATER)
    model.feature_names_in_ = None
    assert_allclose(score(LATER.to_numpy()), expected)
