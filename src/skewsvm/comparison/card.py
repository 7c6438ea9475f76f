"""The card of a comparison's model."""

from dataclasses import replace

from skewsvm.errors import counted
from skewsvm.results.comparison import Results
from skewsvm.table_model.card import (
    Card,
    HeldOutFigures,
    file_name,
    splitting_rules,
    without_addresses,
)
from skewsvm.tables.dataset import Dataset


def with_results(card: Card, dataset: Dataset, results: Results, command: str | None) -> Card:
    """Replace the optimistic figures from tuning with the comparison's held-out ones."""
    evaluation = results["evaluation"]
    repeats = f", drawn {evaluation['repeats']} times" * (evaluation["repeats"] > 1)
    how = (
        f"Nested cross-validation, in {counted(evaluation['folds'], 'fold')}{repeats}."
        f"{splitting_rules(dataset)} Each fold chose its method, settings and threshold without "
        "its held-out rows. The saved model was then fitted in the same way, with none held out."
    )
    held_out = [HeldOutFigures.of(how, results["selected"])]
    if outside := results["validation"]:
        how = f"The saved model on outside data: {file_name(outside['source'])}."
        held_out.append(HeldOutFigures.of(how, outside))
    return replace(
        card,
        command=without_addresses(command or card.command),
        held_out=tuple(held_out),
        warnings=tuple(caution["message"] for caution in results["warnings"]),
    )
