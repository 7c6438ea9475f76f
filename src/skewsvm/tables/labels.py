"""The classes of a target column, and which of them is positive."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from skewsvm.errors import InputError, TooLarge, counted, option
from skewsvm.tables import limits
from skewsvm.tables.batch import Cells, factorize
from skewsvm.tables.cells.spelling import cell_text, spelling_key, value_key
from skewsvm.tables.cells.text import listed, punctuation_twins, quoted, stems, value_keys


@dataclass(frozen=True)
class Target:
    """What a model must remember to read a later file's labels as it read the first's.

    `classes` are the values found in training. When one class of many is set against the
    others, `rest` is the label that they all get. Rows of the classes in `dropped` are left out.
    """

    name: str
    classes: tuple[Any, ...]
    positive: Any = None
    rest: str | None = None
    dropped: tuple[str, ...] = ()

    @classmethod
    def unnamed(cls, classes: tuple[Any, ...], rare: Any) -> "Target":
        """Of an estimator that was given its labels as an array."""
        return cls("the target", classes, rare if len(classes) == 2 else None)

    def class_positions(self, cells: Cells, labels: Sequence[Any]) -> np.ndarray:
        """Each later cell's position in `labels`, or -1 where it is blank or of a dropped class."""
        values, codes = factorize(cells, self.name)
        classes, found = (*self.classes, *self.dropped), []
        for value, at in zip(values, positions_of(values, classes), strict=True):
            if value_key(value) is None if at is None else at >= len(self.classes):
                found.append(-1)
            elif self.rest is not None:
                is_positive = at is not None and str(classes[at]) == self.positive
                found.append(labels.index(self.positive if is_positive else self.rest))
            elif at is None:
                raise InputError(
                    f"The label {quoted(value)} is none of the model's: {listed(self.classes)}. "
                    "Leave a label blank if it is not known yet."
                )
            else:
                found.append(labels.index(classes[at]))
        return np.array(found, np.int64)[... if codes is None else codes]

    def encode(self, values: pl.Series) -> np.ndarray:
        """The label of each row, as the model spells it. No value may be missing."""
        keys = value_keys(values)
        known = pl.Series([value_key(label, declared=True) for label in self.classes])
        text = values.cast(pl.String)
        spellings = text.unique()
        found = pl.Series(positions_of(spellings, self.classes), dtype=pl.Int64)
        positions = text.replace_strict(spellings, found)
        # With one class against the rest, a class not seen before is simply one more of the rest.
        unknown = positions.is_null()
        is_rest = self.rest is not None and not unknown.all()
        if unknown.any() and (not is_rest or _look_misspelled(keys.filter(unknown), known)):
            raise InputError(
                f"The labels in column {quoted(values.name)} differ from the model's. The file "
                f"has {listed(spellings.sort())}; the model has {listed(self.classes)}."
            )
        if self.rest is None:
            return np.array(self.classes)[positions.to_numpy()]
        (position,) = positions_of([self.positive], self.classes)
        # An older model with very many classes may not list its positive one.
        is_positive = (
            keys == value_key(self.positive) if position is None else positions.eq_missing(position)
        )
        return np.where(is_positive.to_numpy(), self.positive, self.rest)


def positions_of(spellings: Iterable[Any], classes: Sequence[Any]) -> list[int | None]:
    """The closest match comes first, since there may be both the classes 1 and 01, or a and A."""
    found: dict[str, int | None] = dict.fromkeys(texts := list(map(cell_text, spellings)))
    for key in (str, spelling_key, partial(value_key, declared=True)):
        if unmatched := [text for text, position in found.items() if position is None]:
            known = {key(cell_text(label)): j for j, label in enumerate(classes)}
            found |= {text: known.get(key(text)) for text in unmatched}
    return [found[text] for text in texts]


def _look_misspelled(unknown: pl.Series, known: pl.Series) -> bool:
    return stems(unknown).is_in(stems(known).to_list()).any()


def find_target(values: pl.Series, positive: Any, *, typed: bool) -> tuple[Target, list[str]]:
    """The classes of a column without missing values, and notes on them.

    With `typed`, the labels keep the caller's types; else whole numbers become integers.
    """
    name = values.name
    classes, keys, counts = _count_classes(values, typed)
    _check_classes(name, classes, keys, typed, many_allowed=positive is not None)
    if positive is None and len(classes) > 2:
        note = (
            f"The target {quoted(name)} has {len(classes)} classes; {option('positive')} would set "
            "one against the rest."
        )
        return Target(name, classes), [note]
    if positive is None:
        # Of two equal classes, the one that appears later: spelling must not decide.
        return Target(name, classes, classes[int(counts[1] <= counts[0])]), []
    if (position := positions_of([positive], classes)[0]) is None:
        raise InputError(
            f"{option('positive', quoted(positive))} is not in the target {quoted(name)}, which "
            f"holds {listed(classes, 20)}."
        )
    chosen = classes[position]
    if len(classes) == 2:
        return Target(name, classes, chosen), []
    rest = f"not {chosen}"
    note = f"The {len(classes) - 1} classes other than {quoted(chosen)} count as {quoted(rest)}."
    kept = dict.fromkeys([*classes[: 10 * limits.MAX_CLASSES], chosen])
    return Target(name, tuple(kept), str(chosen), rest), [note]


def _count_classes(values: pl.Series, typed: bool) -> tuple[tuple[Any, ...], list[str], list[int]]:
    """Each class in its commonest spelling, its key and its count, in order of appearance."""
    found = (
        pl.DataFrame({"label": values, "key": value_keys(values)})
        .group_by("key", "label", maintain_order=True)
        .len()
        .group_by("key", maintain_order=True)
        .agg(pl.col("label").get(pl.col("len").arg_max()), pl.col("len").sum())
    )
    labels = found["label"]
    spelled = pl.Series([spelling_key(cell_text(label)) for label in labels], dtype=pl.String)
    if not typed and spelled.str.contains(r"^(0|-?[1-9][0-9]{0,17})$").all():
        labels = spelled.cast(pl.Int64)
    elif not (typed and labels.dtype.to_python() in (int, float, bool)):
        labels = labels.cast(pl.String)
    if labels.dtype.is_float() and (labels != labels.round()).any():
        labels = labels.cast(pl.String)  # scikit-learn takes fractions for a regression target
    return tuple(labels), found["key"].to_list(), found["len"].to_list()


def _check_classes(
    name: str, classes: tuple[Any, ...], keys: list[str], typed: bool, many_allowed: bool
) -> None:
    advice = "" if typed else f" If it is not the column to predict, give {option('target')}."
    if len(classes) < 2:
        raise InputError(
            f"The target {quoted(name)} holds only {listed(classes)}; at least two classes are "
            f"needed.{advice}"
        )
    if len(classes) > limits.MAX_CLASSES and not many_allowed:
        raise TooLarge(
            f"The target {quoted(name)} has {counted(len(classes), 'distinct value')}, such as "
            f"{listed(classes[:3])}; the limit is {limits.MAX_CLASSES} classes.{advice}"
        )
    if twins := punctuation_twins(pl.Series(list(map(str, classes))), pl.Series(keys)):
        raise InputError(
            f"The target {quoted(name)} holds {listed(twins)}, which differ only in punctuation. "
            "Spell each class in one way."
        )
