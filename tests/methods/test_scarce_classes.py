"""Where a class has no weight, or too few rows for a fold, the message names that cause."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skewsvm
from skewsvm import METHODS, SVC, AutoSVC, KernelSearchCV, TableModel, compare, make
from skewsvm.errors import InputError, TooFewRows

X = np.random.default_rng(0).normal(size=(60, 2))
Y = np.repeat(["No", "Yes"], [48, 12])
THREE = np.repeat(["No", "Maybe", "Yes"], [30, 18, 12])
WEIGHT = 1.0 * (Y == "No")
WEIGHTLESS = "Every row of class 'Yes' has weight 0"
FITS = {
    **{name: make(name).fit for name in METHODS},
    "class weights": SVC(class_weight={"Yes": 5}).fit,
    "approximate": skewsvm.ApproximateSVC().fit,
    "resampled": skewsvm.ResampledSVC().fit,
    "auto on text": lambda X, y, **given: AutoSVC().fit(pd.DataFrame(X > 0, dtype=str), y, **given),
    "search": KernelSearchCV(SVC(), {"C": [1, 2]}).fit,
    "pipeline": KernelSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [1]}).fit,
    "table": TableModel().fit,
    "compare": compare,
}


@pytest.mark.parametrize("name", FITS)
def test_positives_without_weight(name):
    with pytest.raises(InputError, match=WEIGHTLESS):
        FITS[name](X, Y, sample_weight=WEIGHT)


@pytest.mark.parametrize("model", [SVC, AutoSVC, TableModel])
def test_one_of_three_classes_may_have_no_weight_unless_it_is_the_positive_one(model):
    assert set(model().fit(X, THREE, sample_weight=WEIGHT).classes_) == {"Maybe", "No"}
    with pytest.raises(InputError, match=WEIGHTLESS):
        model(pos_label="Yes").fit(X, THREE, sample_weight=WEIGHT)


@pytest.mark.parametrize("method", ["one-class", "genetic"])
def test_rows_that_the_folds_hold_out_are_not_said_to_be_missing(method):
    leaves = "class 'Yes' to train on. That class has {}, but cross-validation leaves only 1"
    with pytest.raises(TooFewRows, match=leaves.format(2)):
        TableModel(method).fit(X[:50], Y[:50])
    with pytest.raises(InputError, match=leaves.format(3)):
        compare(X[:51], Y[:51], methods=[method], references=False, progress=False)
    with pytest.raises(TooFewRows, match="2 rows of class 'Yes' to train on, and got 1"):
        make(method).fit(X[:49], Y[:49])
