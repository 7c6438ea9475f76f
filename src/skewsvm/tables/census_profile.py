"""A weighted sample's profile, made exact wherever a census of all rows can tell."""

from dataclasses import replace

import numpy as np
import polars as pl

from skewsvm.tables.census import Census
from skewsvm.tables.profile import (
    ROUNDING,
    LevelProfile,
    NumberProfiles,
    Profile,
    enclosing,
    level_profile,
)


def with_census(profile: Profile, census: Census) -> Profile:
    """The missing cells, ranges and levels of all rows. Quantiles stay those of the sample."""
    scale = profile.rows / census.weights.sum()
    gaps = {name: min(scale * census.gap_weights[name], profile.rows) for name in profile.gaps}
    return replace(
        profile,
        gaps={name: gaps[name] if name in census.gaps else n for name, n in profile.gaps.items()},
        numbers=_widened(profile.numbers, census),
        categories=tuple(_recounted(own, census, scale) for own in profile.categories),
    )


def _widened(numbers: NumberProfiles, census: Census) -> NumberProfiles:
    summaries, cuts = numbers.summaries.copy(), numbers.cuts.copy()
    for name, summary, own in zip(numbers.names, summaries, cuts, strict=True):
        if name in census.ranges:
            summary[0], summary[-1] = census.ranges[name]
            own[0], own[own == own[-1]] = enclosing(summary[0], summary[-1], ROUNDING)
    return replace(numbers, summaries=summaries, cuts=cuts)


def _recounted(sampled: LevelProfile, census: Census, scale: float) -> LevelProfile:
    if (cells := census.levels.get(sampled.name)) is None:
        return sampled
    sums = cells.drop_nulls().group_by("level", maintain_order=True).sum()
    rows = sums.select((pl.col("weight") ** 2 / pl.col("squares")).round()).to_series().to_numpy()
    levels = np.array(sums["level"].to_list(), object)
    return level_profile(sampled.name, levels, rows, scale * sums["weight"].to_numpy())
