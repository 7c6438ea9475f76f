"""The passes over a stream, and the data set that they leave."""

import warnings
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from skewsvm.core.memory import return_freed_memory
from skewsvm.errors import SkewSVMWarning, counted, option
from skewsvm.history.training import StreamedHistory
from skewsvm.io.stacking import sole_mark
from skewsvm.streaming.chances import plan_chances
from skewsvm.streaming.events import HistoryPasses
from skewsvm.streaming.parsing import BatchParser
from skewsvm.streaming.sampler import Sampler
from skewsvm.streaming.stream import Stream
from skewsvm.streaming.survey import Survey
from skewsvm.tables.census import Census
from skewsvm.tables.dataset import Dataset, build_dataset
from skewsvm.tables.roles import TrainingTable, join_training

# With history, the first of its passes follows every entity of the pilot.
_PILOT_ROWS, _PILOT_ROWS_WITH_HISTORY = 200_000, 60_000


def sampled_dataset(
    stream: Stream, size: int, has_history: bool, tested: bool, seed: int
) -> Dataset:
    """Of about `size` rows, weighted to stand for all. If the stream has no more, it is whole."""
    survey = Survey(min(size, _PILOT_ROWS_WITH_HISTORY if has_history else _PILOT_ROWS), seed)
    stream = stream.summarise("Counting the rows", survey)
    stream = replace(stream, decimal=sole_mark(survey.marks))
    if stream.length <= size:
        return build_dataset(join_training(list(stream.batches("Reading the rows"))))
    pilot, rows = _pilot(survey, stream)
    parser = BatchParser(pilot, rows)

    def sampler_for(history: np.ndarray) -> Sampler:
        return Sampler(parser, plan_chances(pilot, rows, history, size, seed), seed)

    history = None
    if has_history:
        with ExitStack() as cleanup:
            passes = HistoryPasses(stream, pilot, parser, tested, seed)
            sampler = sampler_for(passes.choose(survey, cleanup))
            history = passes.sample(sampler)
    else:
        sampler = sampler_for(np.zeros((len(pilot.labels), 0)))
        stream.summarise("Sampling the rows", sampler)
    dataset = _kept_dataset(sampler, pilot, history, stream.length)
    return_freed_memory()
    return dataset


def _pilot(survey: Survey, stream: Stream) -> tuple[Dataset, TrainingTable]:
    """It settles the classes and the columns' kinds. Warnings are left to the kept rows."""
    rows, stands_for = survey.pilot()
    rows = replace(
        rows,
        table=stream.with_decimal(rows.table),
        asked=rows.asked._replace(weight_kind="relative"),
        rows=stream.positions(rows.rows),
    )
    with warnings.catch_warnings(action="ignore", category=SkewSVMWarning):
        pilot = build_dataset(rows)
    weights = stands_for[rows.rows.searchsorted(pilot.rows)]
    own = weights if pilot.weights is None else weights * pilot.weights
    return replace(pilot, weights=own, frequencies=weights), rows


def _kept_dataset(
    sampler: Sampler, pilot: Dataset, history: StreamedHistory | None, length: int
) -> Dataset:
    rows, stands_for = sampler.kept()
    order = rows.rows.argsort()
    rows = replace(rows.take(order), asked=rows.asked._replace(dropped=()))  # They are gone.
    dataset, census, pool = build_dataset(rows), sampler.census, sampler.chances.pool
    places, y = order[rows.rows.searchsorted(dataset.rows)], dataset.class_positions
    if rows.asked.positive is None:
        census = census.reordered([dataset.classes.index(label) for label in pilot.classes])
    own, frequencies = 1.0 if dataset.weights is None else dataset.weights, stands_for[places]
    # Each class gets its exact total, so the base rate is that of the whole table.
    frequencies *= (census.weights / np.bincount(y, own * frequencies))[y]
    return replace(
        dataset,
        weights=own * frequencies,
        frequencies=frequencies,
        census=census,
        is_testable=None if pool is None else ~pool.holds(dataset, rows),
        streamed_history=history and history.take(places),
        target=replace(dataset.target, dropped=pilot.target.dropped),
        columns=tuple(
            replace(c, missing=census.gaps.get(c.name, c.missing)) for c in dataset.columns
        ),
        notes=(*_notes(dataset, len(rows), census, length), *dataset.notes, *sampler.notes()),
    )


def _notes(dataset: Dataset, kept: int, census: Census, length: int) -> list[str]:
    is_rare = dataset.class_positions == len(dataset.classes) - 1
    rare, rare_kept = census.rows[-1], len(np.unique(dataset.rows[is_rare]))
    of_rare = f"all {rare:,}" if rare_kept == rare else f"{rare_kept:,} of the {rare:,}"
    note = (
        f"Read {length:,} rows and kept {kept:,}, among them {of_rare} of class "
        f"{dataset.classes[-1]!r}. Weights undo the sampling, so figures and probabilities are "
        f"those of all rows; notes on columns count the kept ones. "
        f"{option('max-rows').rstrip('=')} keeps more."
    )
    unused = length - int(census.rows.sum())
    left_out = f"Left out {counted(unused, 'row')} with no label, no weight or a dropped class."
    return [note, *[left_out] * bool(unused)]
