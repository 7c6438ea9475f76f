import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skewsvm.errors import InputError, TooFewRows
from skewsvm.model_selection.splits import make_folds, make_holdout


def labels(*counts):
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(counts)), counts))


def test_stratified_folds_test_each_row_once_and_share_each_class():
    y = labels(103, 22, 7)
    folds = make_folds(y, 5)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    per_fold = np.array([np.bincount(y[test]) for _, test in folds])
    assert np.ptp(per_fold, axis=0).max() <= 1


def test_fold_count_follows_the_rarest_class_and_its_groups():
    assert len(make_folds(labels(97, 3), 5)) == 3
    y = np.repeat([0, 1], [90, 10])
    assert len(make_folds(y, 5, groups=np.arange(100) // 5)) == 2
    with pytest.raises(TooFewRows, match=r"Class 1 has 10 row.* in 1 group.*at least 2 groups"):
        make_folds(y, 5, groups=np.arange(100) // 10)
    with pytest.raises(TooFewRows, match="Class 'b' has 1 row"):
        make_holdout(["a", "a", "b"], 0.3)


def test_spelling_of_labels_and_groups_changes_nothing_but_the_seed_does():
    y, groups = labels(30, 30), np.arange(60) % 20
    first = make_folds(y, 3, groups=groups)
    second = make_folds(np.array(["z", "a"])[y], 3, groups=(-groups).astype(str))
    assert all(np.array_equal(a[1], b[1]) for a, b in zip(first, second, strict=True))
    assert not np.array_equal(make_folds(y, 3)[0][1], make_folds(y, 3, seed=1)[0][1])


@pytest.mark.parametrize("by", [{}, {"groups": np.arange(400) // 2}, {"times": np.arange(400)}])
def test_holdout_takes_its_share_of_the_rare_class(by):
    y = labels(360, 40)
    assert abs(y[make_holdout(y, 0.25, **by)[1]].sum() - 10) <= 1


def test_groups_that_run_side_by_side_still_split_in_time():
    groups, times = np.divmod(np.arange(1200), 30)
    assert len(make_folds(labels(1000, 200), 4, groups=groups, times=times)) == 4


def test_classes_that_never_overlap_in_time_are_refused():
    with pytest.raises(TooFewRows, match="before and after"):
        make_folds(np.repeat([0, 1], [50, 10]), 3, times=np.arange(60))


@pytest.mark.parametrize("times", [[1, 2], [1, 2, np.nan, 4], [1, None, 3, 4]])
def test_unusable_times_are_named(times):
    with pytest.raises(InputError, match="times"):
        make_folds([0, 1, 0, 1], 2, times=times)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.integers(1, 40), min_size=2, max_size=4), st.integers(0, 30), st.integers(0, 30))
def test_every_split_keeps_every_rule(counts, n_groups, n_times):
    y, rng = labels(*counts), np.random.default_rng(1)
    groups = rng.integers(n_groups, size=len(y)) if n_groups else None
    times = rng.integers(n_times, size=len(y)).astype("datetime64[D]") if n_times else None
    try:
        splits = make_folds(y, 5, groups=groups, times=times)
        splits.append(make_holdout(y, 0.2, groups=groups, times=times))
    except TooFewRows:
        assert min(counts) < 2 or n_groups or n_times
        return
    for train, test in splits:
        assert not set(train) & set(test)
        assert set(y[train]) == set(y[test]) == set(y)
        assert groups is None or not set(groups[train]) & set(groups[test])
        assert times is None or times[train].max() < times[test].min()
