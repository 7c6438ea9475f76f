"""`auto`'s head start in the choice of winner."""

import numpy as np
import pytest

from skewsvm.comparison.statistics.intervals import resampled_matrices
from skewsvm.scoring.metrics import binary_counts
from tests.data import blobs


def test_resampling_gives_the_binomial_standard_error():
    recalls = binary_counts(resampled_matrices(np.array([[900.0, 100], [20, 80]]))).sensitivity
    assert recalls.std() == pytest.approx((0.8 * 0.2 / 100) ** 0.5, rel=0.15)


def test_a_simpler_method_that_is_as_good_still_wins(run):
    results = run(*blobs(150, 30, shift=12.0), ["plain", "auto"], spaces={}).results
    assert results["methods"]["auto"]["gmean"] == 1
    assert results["selected"]["method"] == "plain"


def test_a_lead_within_the_noise_does_not_displace_auto(run):
    results = run(*blobs(200, 30, shift=1.2), ["dec", "undersample", "auto"], spaces={}).results
    assert results["selected"]["method"] == "auto"
