"""What declared directions cost: one method with and without them, on the same held-out rows."""

from skewsvm.comparison.statistics.summary import Summary
from skewsvm.metrics.intervals import difference_interval
from skewsvm.metrics.ranking import Ranking
from skewsvm.results.comparison import Cost, Directions
from skewsvm.tables.directions import directions_of

_AREAS = {"average_precision": Ranking.average_precision, "roc_auc": Ranking.roc_auc}


def describe_directions(summary: Summary, method: str | None) -> Directions | None:
    """For the saved `method`. Its twin can never be chosen, so the cost steers nothing."""
    columns, contenders = directions_of(summary.problem.dataset.columns), summary.ledger.contenders
    if not columns:
        return None
    twin = next((name for name, c in contenders.items() if method and c.twin_of == method), None)
    cost = {}
    if method in summary.held and twin in summary.held:
        bound, free = summary.held[method].answers, summary.held[twin].answers
        for name, area in _AREAS.items():
            ours, theirs = area(bound.ranking), area(free.ranking)
            cost[name] = Cost(
                with_directions=ours.value,
                without=theirs.value,
                loss=theirs.value - ours.value,
                interval=difference_interval(bound, theirs, ours, summary.standings.overlap),
            )
    kept_by = [name for name, contender in contenders.items() if not contender.ignores_directions]
    return Directions(columns=columns, kept_by=kept_by, against=twin, cost=cost or None)
