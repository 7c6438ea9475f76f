"""`skewsvm inspect`: show how a file is read, or what a model holds."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skewsvm.cli.importing import importing
from skewsvm.cli.output import say, say_table
from skewsvm.cli.reading import Data, Roles, TrainingFileFlags
from skewsvm.errors import InputError, counted

if TYPE_CHECKING:
    from skewsvm.table_model.card import Card
    from skewsvm.tables.columns import Column
    from skewsvm.tables.dataset import Dataset
    from skewsvm.tables.encoder import TableEncoder
    from skewsvm.tables.table import Table

_MOST_COLUMNS = 200


def inspect(data: Data, roles: Roles, reading: TrainingFileFlags) -> None:
    """Show how a data file is read, or what a model file holds.

    DATA can be either.
    """
    with importing():
        from skewsvm.history.training import with_history
        from skewsvm.io.read import read_file
        from skewsvm.persistence.container import is_model_file
        from skewsvm.tables.dataset import make_dataset

    source = data.source
    if Path(source).suffix == ".skew" or is_model_file(Path(source)):
        _show_model(Path(source))
        return
    table = read_file(source, reading.options)
    try:
        dataset = make_dataset(table, **roles.options)
    except InputError:
        _show_cells(table)  # They are what the user needs in order to choose the right flag.
        raise
    _show_dataset(with_history(dataset, seed=0))


def _show_cells(table: "Table") -> None:
    from skewsvm.tables.cells.text import listed

    rows, width = table.frame.shape
    say(f"{table.name}: {counted(rows, 'row')}, {counted(width, 'column')}")
    say("\n".join(table.notes) + "\n")
    columns = table.frame.get_columns()[:_MOST_COLUMNS]
    cells = [(j, c.name, listed(c.drop_nulls().head(3))) for j, c in enumerate(columns, 1)]
    say_table(["#", "Column", "First values"], cells)


def _show_dataset(dataset: "Dataset") -> None:
    from skewsvm.model_selection.fitting import fit
    from skewsvm.tables.encoder import TableEncoder
    from skewsvm.tables.fingerprint import data_fingerprint

    rows, features = dataset.features.shape
    say(f"{dataset.name}: {rows:,} rows, {counted(features, 'feature column')}")
    say(f"Fingerprint: {data_fingerprint(dataset)}")
    _show_classes(dataset.target_name, dataset.class_counts, dataset.positive_label)
    _show_columns(dataset.columns, fit(TableEncoder(), dataset.samples))
    say()
    for note in dataset.notes:
        say(f"- {note}")


def _show_classes(target: str, counts: dict[Any, int], positive: Any) -> None:
    total = sum(counts.values())
    say(f"Target: {target}" + ("" if positive is None else f"\nPositive class: {positive}"))
    say()
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    say_table(["Class", "Rows", "Share"], [(c, f"{n:,}", f"{n / total:.2%}") for c, n in ranked])


def _show_columns(columns: Sequence["Column"], encoder: "TableEncoder | None") -> None:
    """Of a very wide table, the first columns and all that are not plain numbers."""
    from skewsvm.tables.encodings import Crossing
    from skewsvm.tables.factors import crossing_name
    from skewsvm.tables.kinds import NUMBER, find_kind, kind_title

    uses = {} if encoder is None else dict(encoder.describe()["column", "use"].rows())
    rows = [
        (
            j,
            c.name,
            kind_title(c.kind),
            f"{c.missing:,}",
            c.summary,
            uses.get(c.name, c.action),
        )
        for j, c in enumerate(columns, 1)
        if j <= _MOST_COLUMNS or find_kind(c.kind) is not NUMBER or c.missing
    ]
    say()
    say_table(["#", "Column", "Kind", "Missing", "Values", "Use"], rows)
    if len(rows) < len(columns):
        say(f"The other {len(columns) - len(rows):,} columns are numbers, with none missing.")
    if encoder is not None:
        say(f"\nEncoded as {counted(encoder.n_columns_, 'column')} of numbers.")
        if crossings := [e.factors for e in encoder.encodings_ if isinstance(e, Crossing)]:
            say(f"Columns that matter together: {'; '.join(map(crossing_name, crossings))}.")


def _show_directions(model: Any) -> None:
    from skewsvm.report.words import directions_text
    from skewsvm.tables.directions import directions_of

    if directions := directions_of(getattr(getattr(model, "encoder_", None), "choices_", ())):
        say(f"Directions: {directions_text(directions, model.pos_label_)}")


def _show_card(card: "Card | None") -> None:
    from skewsvm.report.tables import card_figures

    if card is None:
        say("\nIt has no card of its data and figures: it was fitted before release 0.3.0.")
        return
    kept = "" if card.kept_rows is None else f", of the {card.kept_rows:,} rows that were kept"
    say(f"\nData: {card.source}\nFingerprint: {card.fingerprint}{kept}")
    for name, (first, last) in card.dates.items():
        say(f"Span of {name}: {first} to {last}")
    say(f"Command: {card.command}")
    say(f"Versions: {', '.join(f'{name} {number}' for name, number in card.versions.items())}")
    for held_out in card.held_out:
        say(f"\nOn {counted(held_out.rows, 'held-out row')}. {held_out.how}\n")
        say_table(*card_figures(held_out, card.goal))
    if card.is_adjusted:
        say("\nThe threshold or the base rate was changed after these figures were made.")
    for warning in card.warnings:
        say(f"\nWarning: {warning}")


def _show_model(path: Path) -> None:
    from skewsvm.persistence.model_file import file_hash, load
    from skewsvm.report.words import thresholds_sentence
    from skewsvm.table_model.model import TableModel
    from skewsvm.tables.cells.text import listed
    from skewsvm.tables.encoder import TableEncoder

    model = load(path)
    say(f"{path.name}: a skewsvm model of {path.stat().st_size:,} bytes")
    say(f"SHA-256: {file_hash(path)}")
    if isinstance(model, TableEncoder):
        _show_columns(model.choices_, model)
        return
    if not isinstance(model, TableModel):
        say(f"Estimator: {model!r}\nClasses: {listed(getattr(model, 'classes_', ()), 100)}")
        say("It was saved without preprocessing, so it takes numbers as they were given to fit.")
        _show_directions(model)
        return
    decision = model.decision
    say(f"Method: {model.method}\nEstimator: {model.estimator!r}\nGoal: {decision.goal}")
    if model.score_threshold_ is not None:
        probability = decision.probability_threshold
        also = "" if probability is None else f", which is a probability above {probability:.4g}"
        say(f"Threshold: a score above {model.score_threshold_:.4g}{also}")
    if thresholds := model.probability_thresholds_:
        say(thresholds_sentence(thresholds))
    say(f"Probabilities: {'calibrated' if decision.is_calibrated else 'none'}")
    _show_directions(model)
    say(f"Trained on: {sum(model.class_counts.values()):,} rows")
    if model.history_ is not None and model.history_.names:
        state = model.history_.state_
        say(f"History: from {state.written(state.first_time)} to {state.written(state.last_time)}")
        say(f"Label delay: {model.label_delay}")
    _show_classes(model.target.name, model.class_counts, model.pos_label_)
    _show_card(model.card_)
    _show_columns(
        model.columns, model.encoder_ if isinstance(model.encoder_, TableEncoder) else None
    )
