"""Which way a column acts: the log-odds as its value changes and the other columns stay."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.inspection.explainer import Explainer
from skewsvm.results.comparison import Effect, EffectPoint, Importance
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.kinds.base import FEWEST_TRACED_ROWS

_MOST_ROWS = 20_000
_MOST_EFFECTS = 6


def leading_effects(
    explainer: Explainer, dataset: Dataset, importance: Sequence[Importance]
) -> list[Effect]:
    """Of the columns that matter most. A sparse matrix has none to draw."""
    kinds = dataset.kinds
    helpful = [c["column"] for c in importance if c["loss"] > 0 and c["column"] in kinds]
    drawn = np.random.RandomState(0).permutation(len(dataset.labels))[:_MOST_ROWS]
    table, effects = dataset.samples.X[drawn], []
    units = {} if dataset.history is None else dataset.history.state_.plan.units

    def probe(name: str, rows: Indices, most: int | None = None) -> Floats:
        return explainer.dependence(table[rows], list(kinds).index(name), most)

    for name in helpful[:_MOST_EFFECTS]:
        kind, written = kinds[name], dataset.features[name].gather(drawn)
        points, part, more = kind.trace(partial(probe, name), table.columns[name], written)
        gaps = written.is_null().arg_true().to_numpy()
        effect = Effect(
            column=name,
            kind=kind.name,
            shape=kind.shape,
            unit=units.get(name),
            part=part,
            points=[EffectPoint(value=value, log_odds=float(odds)) for value, odds in points],
            more=more,
            missing=float(probe(name, gaps[:1])[0]) if len(gaps) >= FEWEST_TRACED_ROWS else None,
        )
        effects += [effect] * bool(points)
    return effects
