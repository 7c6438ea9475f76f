"""What a `TableModel` remembers of its training rows, to check later rows against."""

from dataclasses import replace
from typing import Any

import numpy as np

from skewsvm.model_selection.tuner import Tuned
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.labels import Target
from skewsvm.tables.profile import Profile, make_profile


def watched_label(target: Target, class_counts: dict[Any, int]) -> Any:
    """The positive class, or the rarest of many."""
    return (
        min(class_counts, key=class_counts.__getitem__)
        if target.positive is None
        else target.positive
    )


def training_profile(dataset: Dataset, encoder: Any, tuned: Tuned) -> Profile:
    samples, held = dataset.samples, tuned.held
    profile = make_profile(getattr(samples.X, "columns", {}), encoder.kinds_, len(samples))
    if held is None:
        return profile
    watched = dataset.classes.index(watched_label(dataset.target, dataset.class_counts))
    flags = tuned.decision.flags(held.scores) if held.scores.ndim == 1 else held.labels == watched
    # Class by class, since the held-out rows may be a sample with fewer of the common class.
    shares = np.bincount(samples.y) / len(samples)
    rates = np.bincount(held.actual, flags, len(shares)) / np.bincount(
        held.actual, None, len(shares)
    ).clip(1)
    return replace(profile, flagged=float(shares @ rates), flagged_of=len(flags))
