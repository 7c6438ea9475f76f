"""A model that has scored rows can still be saved by skops and by MLflow."""

import mlflow.sklearn
import pytest
import skops.io
from numpy.testing import assert_array_equal

from skewsvm import AutoSVC, TableModel, load_example

X, y = (part.iloc[::2] for part in load_example("abalone9-18"))
MODELS = {
    "TableModel": lambda: TableModel("dec", params={"C": 10, "gamma": 0.1}, inner_folds=2),
    "AutoSVC": lambda: AutoSVC(random_state=0),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    model = MODELS[request.param]().fit(X, y)
    model.predict(X)
    model.predict_proba(X.iloc[0].to_dict())
    return model


def test_skops(model):
    content = skops.io.dumps(model)
    copy = skops.io.loads(content, trusted=skops.io.get_untrusted_types(data=content))
    assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("served", ["predict", "predict_proba"])
def test_mlflows_default_format(model, served, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trusted = skops.io.get_untrusted_types(data=skops.io.dumps(model))
    mlflow.sklearn.save_model(
        model, "saved", skops_trusted_types=trusted, pip_requirements=[], pyfunc_predict_fn=served
    )
    assert_array_equal(mlflow.pyfunc.load_model("saved").predict(X), getattr(model, served)(X))
