import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score
from sklearn import metrics as reference

from skewsvm.metrics import counts


@pytest.fixture(params=[False, True], ids=["counted", "weighted"])
def weights(request):
    return np.random.default_rng(1).integers(0, 4, 300) * 0.7 if request.param else None


@pytest.mark.parametrize("decimals", [0, 8])
def test_binary_metrics_agree_with_scikit_learn(weights, decimals):
    rng = np.random.default_rng(0)
    y = rng.random(300) < 0.1
    scores = np.round(rng.normal(y), decimals)
    flagged, by = scores > 0.5, {"sample_weight": weights}
    cells = counts.confusion(y, flagged, weights)
    pairs = [
        (counts.roc_auc(y, scores, weights), reference.roc_auc_score(y, scores, **by)),
        (
            counts.average_precision(y, scores, weights),
            reference.average_precision_score(y, scores, **by),
        ),
        (cells.sensitivity, reference.recall_score(y, flagged, **by)),
        (cells.precision, reference.precision_score(y, flagged, **by)),
        (cells.fbeta(2), reference.fbeta_score(y, flagged, beta=2, **by)),
        (cells.mcc, reference.matthews_corrcoef(y, flagged, **by)),
        (cells.gmean, geometric_mean_score(y, flagged, **by)),
    ]
    np.testing.assert_allclose(*zip(*pairs, strict=True))


def test_multiclass_metrics_agree_with_scikit_learn(weights):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 300, p=[0.8, 0.15, 0.05])
    one_hot, by = np.eye(3)[y], {"sample_weight": weights}
    scores = rng.normal(one_hot)
    predicted = scores.argmax(axis=1)
    matrix = counts.confusion_matrix(y, predicted, 3, weights)
    pairs = [
        (counts.matrix_gmean(matrix), geometric_mean_score(y, predicted, **by)),
        (counts.matrix_mcc(matrix), reference.matthews_corrcoef(y, predicted, **by)),
        (counts.roc_auc(y, scores, weights), reference.roc_auc_score(one_hot, scores, **by)),
        (
            counts.average_precision(y, scores, weights),
            reference.average_precision_score(one_hot, scores, **by),
        ),
    ]
    np.testing.assert_allclose(*zip(*pairs, strict=True))


def test_flagging_nothing_scores_zero_and_not_nan():
    cells = counts.confusion(np.array([True, False]), np.array([False, False]))
    assert (cells.precision, cells.mcc, cells.fbeta(), cells.gmean) == (0, 0, 0, 0)
