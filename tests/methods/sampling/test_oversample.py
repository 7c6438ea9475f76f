import numpy as np
import pytest

from skewsvm import OversampledSVC
from tests.data import blobs


@pytest.mark.parametrize(("ratio", "minority"), [(1.0, 120), (0.5, 60), (0.1, 20)])
def test_weights_equal_real_copies(ratio, minority, equals_libsvm):
    X, y = blobs(120, 20)
    model = OversampledSVC(ratio=ratio, gamma=0.5, tol=1e-9, random_state=0).fit(X, y)
    copies = np.concatenate([np.ones(120), model.minority_weights_]).round().astype(int)
    assert copies.min() == 1
    assert copies[120:].sum() == minority
    equals_libsvm(model, X.repeat(copies, axis=0), y.repeat(copies))


def test_heavy_rows_are_drawn_more_often():
    X, y = blobs(1000, 2)
    weight = np.concatenate([np.ones(1000), [0.2, 1.8]])
    drawn = OversampledSVC(random_state=0).fit(X, y, sample_weight=weight).minority_weights_
    assert drawn.sum() == pytest.approx(1000)
    assert drawn[1] == pytest.approx(900, abs=30)
