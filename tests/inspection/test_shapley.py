"""The estimator for many inputs, on functions whose Shapley values are known."""

import numpy as np
import pytest

from skewsvm.inspection import explainer as shapley
from skewsvm.inspection.explainer import Shapley

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("inputs", [7, 30, 64])
def test_what_an_input_does_alone_is_exact(inputs):
    background, rows = RNG.integers(3, size=(2, 32, inputs)).astype(float)
    heights = RNG.normal(size=inputs)
    found = Shapley(lambda X: X**2 @ heights, background, np.arange(inputs)).values(rows)
    np.testing.assert_allclose(found, (rows**2 - (background**2).mean(axis=0)) * heights, atol=1e-9)


def test_a_pair_shares_its_product_evenly_and_an_idle_input_gets_nothing():
    rows = RNG.normal(size=(5, 150))
    found = Shapley(lambda X: X[:, 4] * X[:, 90], np.zeros((1, 150)), np.arange(150)).values(rows)
    expected = np.zeros_like(rows)
    expected[:, [4, 90]] = (rows[:, 4] * rows[:, 90] / 2)[:, None]
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_the_estimate_is_near_the_exact_values_of_a_kernel_expansion(monkeypatch):
    centres, background, rows = np.split(RNG.normal(size=(56, 10)), [20, 52])
    coef, owners = RNG.normal(size=20), np.arange(10)

    def function(X):
        return np.exp(-0.1 * abs(X[:, None] - centres).sum(axis=2)) @ coef

    estimate = Shapley(function, background, owners)
    monkeypatch.setattr(shapley, "MOST_EXACT_INPUTS", 10)
    exact = Shapley(function, background, owners).values(rows)
    found = estimate.values(rows)
    assert 0 < np.linalg.norm(found - exact) < 0.06 * np.linalg.norm(exact)
    np.testing.assert_allclose(found.sum(axis=1) + estimate.baseline, function(rows), atol=1e-12)


@pytest.mark.parametrize("inputs", [100, 400])
def test_a_wide_row_takes_a_fixed_number_of_calls_and_finds_what_matters(inputs):
    background, rows = np.split(RNG.normal(size=(38, inputs)), [32])
    background[:, 70] = 0  # as a rare flag is
    slopes, calls = RNG.normal(size=inputs) / 10, []

    def function(X):
        calls.append(len(X))
        return X @ slopes + 3 * X[:, 5] ** 2 + 3 * X[:, 70] * (X[:, 70] > 0)

    estimate = Shapley(function, background, np.arange(inputs))
    calls.clear()
    found = estimate.values(rows)
    assert sum(calls) < 400 * len(rows)
    expected = (rows - background.mean(axis=0)) * slopes
    expected[:, 5] += 3 * (rows[:, 5] ** 2 - np.mean(background[:, 5] ** 2))
    expected[:, 70] += 3 * rows[:, 70].clip(0)
    np.testing.assert_allclose(found, expected, atol=0.05)
    np.testing.assert_allclose(found.sum(axis=1) + estimate.baseline, function(rows), atol=1e-9)
    np.testing.assert_allclose(estimate.values(rows[2:3])[0], found[2], atol=1e-12)
