"""What each kind of column makes of awkward cells, and that a new kind is only an addition."""

import ast
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.metrics import roc_auc_score

import skewsvm
from skewsvm import InputError, SkewSVMWarning, TableEncoder, TableModel, compare, load, save
from skewsvm.cli import main
from skewsvm.tables.batch import factorize
from skewsvm.tables.columns import Column, Reading
from skewsvm.tables.encodings import Numbers
from skewsvm.tables.fitting import Block
from skewsvm.tables.kinds import KINDS
from skewsvm.tables.kinds.base import Kind, Trace
from skewsvm.tables.profile import profile_numbers
from skewsvm.tables.scaling import fit_curve, value_shares
from tests.export.running import assert_agrees

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=400)


def quick(**options):
    return TableModel("dec", space={"C": [1.0]}, inner_folds=2, n_jobs=1, **options)


class Stars(Kind):
    """A rating such as ***."""

    name = "rating"

    def recognise(self, table, values, forced):
        if values.dtype != pl.String or not values.str.contains(r"^\*+$").all():
            return None
        column = Column(values.name, self.name, values.null_count(), "its stars")
        return Reading(column, values.str.len_chars())

    def parse_later(self, batch, cells, known, parsed):
        for name, column in cells.items():
            values, codes = factorize(column, name)
            stars = np.array([len(value) if value else np.nan for value in values], float)
            parsed.columns[name] = stars if codes is None else stars[codes]

    def encode(self, fitting, name):
        return [Block(Numbers.of([name], [fit_curve(*value_shares(fitting.columns[name], None))]))]

    def profile(self, name, values, weight):
        return profile_numbers(values, weight)

    def trace(self, probe, values, written):
        stars, rows = np.unique(values, return_index=True)
        return Trace(list(zip(stars.tolist(), probe(rows), strict=True)))


@pytest.fixture
def with_stars():
    KINDS.insert(0, Stars())
    yield
    del KINDS[0]


def test_a_new_kind_is_one_class_and_one_registration(with_stars, tmp_path):
    stars = RNG.integers(1, 6, 400)
    X, y = pd.DataFrame({"review": ["*" * n for n in stars], "noise": NOISE}), stars == 1
    result = compare(X, y, methods=["dec"], references=False, folds=2, progress=False)
    save(result.model, tmp_path / "m.skew")
    model = load(tmp_path / "m.skew")
    assert model.encoder_.kinds_ == {"review": "rating", "noise": "number"}
    assert (model.predict(X) == y).all()
    assert model.predict({"review": "*", "noise": 0}).tolist() == [True]
    assert model.check(X).empty
    assert model.check(X.assign(review=X["review"] * 10)).iloc[0, :2].tolist() == [
        "review",
        "scale",
    ]
    reasons = model.explain(X[:20])
    assert_allclose(reasons.sum(axis=1), logit(model.predict_proba(X[:20])[:, 1]), atol=1e-5)
    assert reasons["review"][y[:20]].min() > max(reasons["review"][~y[:20]].max(), 0)
    assert result.results["effects"][0]["kind"] == "rating"
    with pytest.raises(InputError, match="'review' has no form in ONNX"):
        skewsvm.to_onnx(model, tmp_path / "m.onnx")


def test_no_other_code_compares_the_name_of_a_kind():
    names, package = {kind.name for kind in KINDS} | {"text"}, Path(skewsvm.__file__).parent
    found = {
        path.relative_to(package).as_posix()
        for path in package.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Compare) and "kind" in ast.unparse(node)
        if any(getattr(part, "value", None) in names for part in ast.walk(node))
    }
    assert found == {"export/inputs.py", "export/feed.py"}


def choice(cells, **options):
    frame = pd.DataFrame({"c": cells, "noise": NOISE[: len(cells)]})
    return TableEncoder(**options).fit(frame).choices_[0]


@pytest.mark.parametrize("form", ["{n}-{a}{b}", "{n}{a}{b}", "{n} {a}{b}", "{n}-X"])
def test_digits_and_then_letters_are_an_identifier(form):
    letters = RNG.choice(list("ABCDEFGH"), (100, 2))
    cells = [form.format(n=1000 + 7 * n, a=a, b=b) for n, (a, b) in enumerate(letters)]
    assert choice(cells).kind == "identifier"


def test_digits_and_then_a_unit_are_still_refused():
    with pytest.raises(InputError, match="Remove the units"):
        choice([f"{n}{'kg' if n % 2 else ' lb'}" for n in range(100)])


def test_rounding_is_no_feature():
    assert choice(np.where(NOISE > 0, 15.99, 15.989999999999998)).kind == "constant"
    assert choice(np.where(NOISE > 0, 1, 1 - 6e-8).astype("float32")).kind == "constant"
    assert choice(np.where(NOISE > 0, 10**15, 10**15 + 1)).kind == "number"
    column = np.select([NOISE > 1, NOISE > 0], [5.0, 0.3], 0.1 + 0.2)[:, None]
    low, noisy = TableEncoder().fit(column).transform([[0.3], [0.1 + 0.2]])
    assert low == pytest.approx(noisy, abs=1e-12)
    noise = np.column_stack([np.where(NOISE > 0, 1.0, 1 - 2e-16), NOISE])
    model = skewsvm.AutoSVC(n_folds=2, random_state=0, warn_drift=False).fit(noise, NOISE > 0.8)
    assert_allclose(*(model.decision_function(np.c_[[v] * 400, NOISE]) for v in (1, 1 - 2e-16)))


IDS = ["".join(letters) for letters in itertools.product(*zip("abcde", "ABCDE", strict=True))]
GENOTYPES = ["BB", "Bb", "bb"]


@pytest.mark.parametrize(
    ("cells", "options", "levels"),
    [
        (IDS * 4, {}, 32),
        (["a01x9Zq", "a01x9zq", "b77"] * 9, {}, 3),
        (pd.Categorical(GENOTYPES * 9), {}, 3),
        (GENOTYPES * 9, {"categories": "c"}, 3),
        (["McDonald", "MCDONALD", "mcdonald ", "New York", "new  york"] * 9, {}, 2),
    ],
)
def test_levels_are_merged_only_for_plain_slips(cells, options, levels):
    assert f"its {levels} levels" in choice(cells, **options).action


def test_declared_levels_and_classes_are_kept_in_every_later_use(tmp_path, capsys):
    genotype = RNG.choice(GENOTYPES, 200)
    label = np.where(genotype == "bb", "a", "A")
    rows = "".join(f"{g},{n:.2f},{c}\n" for g, n, c in zip(genotype, NOISE, label, strict=False))
    head = "@relation r\n@attribute d {BB,Bb,bb}\n@attribute n real\n@attribute y {a,A}\n@data\n"
    (tmp_path / "a.arff").write_text(head + rows)
    X, y = skewsvm.read_table(tmp_path / "a.arff")
    model = quick(warn_drift=False).fit(X, y == "a")
    assert y.tolist() == label.tolist()
    later = pd.DataFrame({"d": [*GENOTYPES, "bB", None], "n": 0.0})
    assert model.predict(later)[:3].tolist() == [False, False, True]
    assert_agrees(model, later)
    path = str(tmp_path / "m.skew")
    assert main(["fit", str(tmp_path / "a.arff"), "--method", "dec", "--out", path]) == 0
    assert load(path).predict(later[:3]).tolist() == ["A", "A", "a"]
    assert main(["evaluate", path, str(tmp_path / "a.arff"), "--json"]) == 0
    assert '"gmean": 1.0' in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")
def test_the_span_between_two_dates_is_learnt_explained_and_exported(tmp_path):
    opened = pd.Timestamp("2019-01-01") + pd.to_timedelta(RNG.integers(0, 1500, 1200), "D")
    days = RNG.integers(0, 1500, 1200)
    X = pd.DataFrame({"claimed": opened + pd.to_timedelta(days, "D"), "opened": opened})
    X.loc[[0, 1199], "claimed"] = pd.NaT
    save(quick().fit(X[:600], days[:600] < 150), tmp_path / "m.skew")
    model = load(tmp_path / "m.skew")
    assert "days from opened to claimed" in model.encoder_.get_feature_names_out()
    assert roc_auc_score(days[600:] < 150, model.score_samples(X[600:])) > 0.98
    odds = model.decision_.evidence(model.score_samples(X[-5:]))
    assert_allclose(model.explain(X[-5:]).sum(axis=1), odds, atol=1e-5)
    assert_agrees(model, X[-50:])


def test_a_class_that_is_too_small_can_be_left_out(tmp_path, capsys):
    y = np.where(NOISE > 1, "rare", "common")
    y[:2] = "freak"
    pd.DataFrame({"x": NOISE, "y": y}).to_csv(data := str(tmp_path / "a.csv"), index=False)
    run = ["compare", data, "--methods", "dec", "--out", str(tmp_path / "r")]
    assert main(run) == 2
    assert "--drop-class 'freak'" in " ".join(capsys.readouterr().err.split())
    assert main([*run, "--folds", "2", "--drop-class", "freak"]) == 0
    assert main(["evaluate", str(tmp_path / "r" / "model.skew"), data]) == 0
    assert "Left out 2 rows of the class 'freak'" in capsys.readouterr().err
    with pytest.raises(InputError, match="drop_classes='frek' is not in the target"):
        compare(NOISE[:, None], y, drop_classes="frek")


def test_one_time_for_all_rows_is_named():
    with pytest.warns(SkewSVMWarning, match="'t' is the same in every row"):
        quick().fit(pd.DataFrame({"x": NOISE, "t": 5}), NOISE > 1, times="t")
