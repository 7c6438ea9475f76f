"""The estimators inside scikit-learn's and imbalanced-learn's own tools."""

import pandas as pd
import polars as pl
import pytest
import sklearn
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import TomekLinks
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skewsvm import KernelSearchCV, make
from tests.data import blobs

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")

X, y = blobs(120, 30, shift=2.0)
FRAMES = {"pandas": pd.DataFrame(X, columns=["u", "v"]), "polars": pl.DataFrame(X, ["u", "v"])}


@pytest.fixture(params=["plain", "smote", "genetic", "ensemble", "cba"])
def model(request):
    model = make(request.param)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


@pytest.mark.parametrize("library", FRAMES)
def test_a_searched_and_calibrated_pipeline_on_frames(model, library):
    frame = FRAMES[library]
    pipeline = make_pipeline(StandardScaler().set_output(transform=library), model)
    search = GridSearchCV(pipeline, {f"{pipeline.steps[-1][0]}__C": [0.5, 2.0]}, cv=2)
    best = search.fit(frame, y).best_estimator_
    assert list(best[-1].feature_names_in_) == ["u", "v"]
    probabilities = CalibratedClassifierCV(best, cv=2).fit(frame, y).predict_proba(frame)
    assert roc_auc_score(y, probabilities[:, 1]) > 0.9


def test_after_a_sampler_in_imbalanced_learns_pipeline(model):
    scores = make_sampling_pipeline(TomekLinks(), model).fit(X, y).decision_function(X)
    assert_array_equal(scores, model.fit(*TomekLinks().fit_resample(X, y)).decision_function(X))


def test_weights_and_groups_are_routed(model):
    data = {"sample_weight": 1.0 + y, "groups": (X[:, 0] * 1000).astype(int) % 12}
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True, groups=True).set_score_request(sample_weight=True)
        options = {"return_estimator": True, "return_indices": True, "cv": GroupKFold(2)}
        pipeline = make_pipeline(model)
        if hasattr(pipeline, "set_score_request"):  # scikit-learn 1.7 asks the pipeline too
            pipeline.set_score_request(sample_weight=True)
        result = cross_validate(pipeline, X, y, params=data, **options)
        search = KernelSearchCV(model, {"C": [1.0]}, cv=GroupKFold(2)).fit(X, y, **data)
    assert_allclose(search.best_score_, result["test_score"].mean())
    rows = result["indices"]["train"][0]
    model.fit(X[rows], y[rows], **{key: values[rows] for key, values in data.items()})
    assert_array_equal(result["estimator"][0].decision_function(X), model.decision_function(X))
