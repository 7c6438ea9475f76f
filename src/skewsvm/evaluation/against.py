"""Two models on the same rows: each figure's difference, with a paired interval."""

from collections.abc import Iterator
from typing import Any

from skewsvm.decision.goals import Goal
from skewsvm.evaluation.figures import as_judged, mean_area, sides_of
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.counts import binary_counts, matrix_figures
from skewsvm.metrics.intervals import difference_interval, with_influence
from skewsvm.metrics.ranking import Area, Ranking
from skewsvm.results.evaluation import Against, Difference

_RATES = ("sensitivity", "specificity", "precision")
_AREAS = {"average_precision": Ranking.average_precision, "roc_auc": Ranking.roc_auc}


def deciding_figure(goal: Goal, other_goal: Goal, has_capacity: bool, has_money: bool) -> str:
    """The metric that decides which of two models is better.

    Thresholded metrics are fair only if both models flag as many rows, or share a goal without a
    limit. Under a limit, a model that misses it would look better, so average precision decides.
    """
    if has_capacity:
        return "money_caught" if has_money else "sensitivity"
    return "goal_value" if goal == other_goal and not goal.has_limit else "average_precision"


def compare_models(ours: Answers, theirs: Answers, goal: Goal, figure: str, other: str) -> Against:
    figures = {}
    if ours.class_rows.all():
        for (name, own), (_, rival) in zip(
            _figures(ours, goal), _figures(theirs, goal), strict=True
        ):
            figures[name] = Difference(
                model=own.value,
                other=rival.value,
                difference=own.value - rival.value,
                interval=difference_interval(ours, own, rival),
            )
    low, high = figures[figure]["interval"] if figure in figures else (0, 0)
    verdict: Any = "better" if low > 0 else "worse" if high < 0 else "no clear difference"
    return Against(other=other, other_sha256=None, figure=figure, verdict=verdict, figures=figures)


def _figures(answers: Answers, goal: Goal) -> Iterator[tuple[str, Area]]:
    if not goal.has_limit and as_judged(answers, goal).mass @ (answers.actual > 0):
        yield "goal_value", with_influence(as_judged(answers, goal), goal.matrix_value)
    if answers.amounts is not None and answers.amounts @ answers.actual:
        caught = with_influence(answers.by_amount, lambda m: binary_counts(m).sensitivity)
        yield "money_caught", caught
    for name in _RATES:
        yield name, with_influence(answers, lambda m, name=name: matrix_figures(m)[name])  # type: ignore[misc]
    sides = sides_of(answers)
    for name, area in _AREAS.items():
        yield name, mean_area([area(side.ranking) for side in sides])
