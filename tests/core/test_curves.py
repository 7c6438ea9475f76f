import numpy as np
import pytest

from skewsvm.core.interpolation import interpolate_columns, stacked


@pytest.mark.parametrize("unit", [1e-305, 1.0, 1e300])
def test_curves_of_unequal_lengths_agree_with_numpy(unit):
    rng = np.random.default_rng(0)
    knots = [np.sort(rng.normal(size=count)) for count in (1, 2, 7, 40)]
    heights = [rng.normal(size=len(curve)) for curve in knots]
    X = np.vstack([2 * rng.normal(size=(200, 4)), stacked(knots).T])
    expected = [np.interp(*column) for column in zip(X.T, knots, heights, strict=True)]
    found = interpolate_columns(unit * X, unit * stacked(knots), stacked(heights))
    np.testing.assert_allclose(found, np.transpose(expected), atol=1e-10)
