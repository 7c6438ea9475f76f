"""The two promises, against what each release recorded of itself. Never edit the records."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skewsvm
from tests.releases import surface

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")

HERE = Path(__file__).parent
RECORDS = {p.parent.name: json.loads(p.read_text("utf-8")) for p in HERE.glob("*/surface.json")}
MODELS = sorted(HERE.glob("*/models/*.skew"))
each_release = pytest.mark.parametrize("record", RECORDS.values(), ids=RECORDS)


def entries(part):
    return [
        pytest.param(name, value, id=f"{release}-{name}")
        for release, record in RECORDS.items()
        for name, value in record[part].items()
    ]


def assert_old_calls_work(old, function):
    new = surface.parameters(function)
    positional = [p for p in old[: old.index("*") if "*" in old else None] if p[0] != "*"]
    assert new[: len(positional)] == positional
    assert set(old) - {"*"} <= set(new)
    assert [p for p in new if p not in old and "=" not in p and p[0] != "*"] == []


@each_release
def test_names_and_methods_remain(record):
    assert set(record["names"]) <= set(skewsvm.__all__)
    assert all(getattr(skewsvm, name) is not None for name in record["names"])
    for name, estimator in record["methods"].items():
        entry = skewsvm.METHODS[name]
        assert (entry.name, entry.estimator.__name__) == (name, estimator)
        assert entry.family and entry.summary and entry.space(4) is not None
        assert entry.max_rows is None or entry.max_rows > 0
        assert type(skewsvm.make(name)) is getattr(skewsvm, estimator)


@pytest.mark.parametrize(("name", "old"), entries("parameters"))
def test_parameters_keep_their_names_places_and_defaults(name, old):
    assert_old_calls_work(old, getattr(skewsvm, name))


@pytest.mark.parametrize(("name", "members"), entries("members"))
def test_classes_keep_their_methods(name, members):
    for member, old in members.items():
        assert_old_calls_work(old, getattr(getattr(skewsvm, name), member))


@pytest.mark.parametrize("name", sorted({name for r in RECORDS.values() for name in r["fitted"]}))
def test_fitted_attributes_remain(name):
    model = surface.fitted(name)
    attributes = {a for record in RECORDS.values() for a in record["fitted"].get(name, [])}
    assert [a for a in attributes if not hasattr(model, a)] == []


@pytest.mark.parametrize(("command", "flags"), entries("flags"))
def test_flags_remain(command, flags):
    """One that the help no longer shows must still be taken."""
    assert surface.run(command, "--gone", "1", "--help")[0] == 2
    for hidden in set(flags) - set(surface.flags(command)):
        assert surface.run(command, hidden, "1", "--help")[0] == 0


def test_written_keys_remain(tmp_path):
    results, evaluation = surface.written_keys(tmp_path)
    for release, record in RECORDS.items():
        assert set(record["results_keys"]) <= set(results), release
        assert set(record["evaluate_keys"]) <= set(evaluation), release


@each_release
def test_a_result_and_its_model_keep_their_attributes(record):
    X, y = surface.mixed_rows()
    result = skewsvm.compare(X, y, methods=["dec"], references=False, folds=2, progress=False)
    assert set(record["frame_columns"]) <= set(result.to_frame().columns)
    assert result.results["model"]["method"] == result.model.method == "dec"
    assert_table_model(result.model, X)


def assert_table_model(model, rows):
    assert model.feature_names_in_.tolist() == [name for name in rows if name != "case"]
    assert type(model.estimator) is skewsvm.METHODS[model.method].estimator
    if len(model.classes_) > 2:
        assert model.pos_label_ is None and model.threshold_ is None
    else:
        assert model.pos_label_ == "fraud"
        flagged = model.score_samples(rows) > model.threshold_
        assert (flagged == (model.predict(rows) == "fraud")).all()


@pytest.mark.parametrize("path", MODELS, ids=lambda p: f"{p.parents[1].name}-{p.stem}")
def test_a_model_file_opens_whole_and_gives_its_scores(path, tmp_path):
    rows = pd.read_csv(surface.rows_file(path))
    loaded = skewsvm.load(path)
    skewsvm.save(loaded, tmp_path / "again.skew")
    for model in (loaded, skewsvm.load(tmp_path / "again.skew")):
        for name, expected in json.loads(path.with_suffix(".json").read_text("utf-8")).items():
            found = getattr(model, name)(rows)
            if name == "predict":
                assert found.tolist() == expected
            else:  # Other processors round single precision in another order.
                np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
        if isinstance(model, skewsvm.TableModel):
            assert_table_model(model, rows)
        else:
            attributes = RECORDS[path.parents[1].name]["fitted"].get(path.stem, [])
            assert [a for a in attributes if not hasattr(model, a)] == []


@pytest.mark.parametrize("path", sorted(HERE.glob("*/models/*.csv")), ids=lambda p: p.stem)
def test_predict_writes_the_same_columns_and_scores(path):
    status, written = surface.run("predict", path.with_suffix(".skew"), surface.rows_file(path))
    assert status == 0
    found, expected = pd.read_csv(io.StringIO(written)), pd.read_csv(path)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-4, atol=1e-4)
