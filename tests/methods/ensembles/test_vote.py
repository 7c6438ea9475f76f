import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skewsvm.core.forms import Centres, Expansion
from skewsvm.core.kernels import Kernel
from skewsvm.methods.ensembles.vote import Vote


def vote(yes, no, soft=False):
    """Member t's decision value is column t of the input."""
    members = tuple(
        Expansion(Centres(Kernel("precomputed"), None, np.array([t])), np.ones(1), 0.0)
        for t in range(len(yes))
    )
    return Vote(members, np.array(yes, float), np.array(no, float), soft)


@given(st.integers(1, 8), st.integers(0, 1000), st.sampled_from([1e-6, 1.0, 1e20]))
def test_the_tie_break_changes_no_label(count, seed, size):
    rng = np.random.default_rng(seed)
    yes, no = rng.uniform(-0.5, 2, (2, count))
    values = size * rng.standard_cauchy((200, count))
    votes = np.where(values > 0, yes, -no).sum(axis=1)
    assert_array_equal(np.sign(vote(yes, no).score(values)), np.sign(votes))


@pytest.mark.parametrize("count", [1, 4, 5])
def test_equal_votes_are_ordered_by_count_and_then_by_mean(count):
    values = np.random.default_rng(0).standard_normal((300, count))
    scores = vote([1] * count, [1] * count).score(values)
    assert len(np.unique(scores)) == 300
    assert_array_equal(np.argsort(scores), np.lexsort((values.mean(1), (values > 0).sum(1))))


def test_a_tie_goes_to_the_mean():
    values = np.array([[3.0, 3.0, -1.0], [1.0, 1.0, -3.0]])
    weights = [0.1, 0.2, 0.3]  # these cancel only up to rounding
    assert_array_equal(vote(weights, weights).score(values) > 0, [True, False])


def test_soft_votes():
    values = np.random.default_rng(0).standard_normal((20, 2))
    support = 1 / (1 + np.exp(-2 * values))
    assert_allclose(vote([1, 3], [1, 3], True).score(values), (2 * support - 1) @ [0.25, 0.75])


@pytest.mark.parametrize(("yes", "no"), [([], []), ([1], [1, 1]), ([0], [0]), ([np.nan], [1])])
def test_inconsistent_votes_are_refused(yes, no):
    with pytest.raises(ValueError, match="inconsistent model"):
        vote(yes, no)
