import numpy as np
import polars as pl
import pytest
from scipy import sparse

from skewsvm.comparison.description import find_cautions
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.settings import Settings
from skewsvm.comparison.statistics.leaks import leaks_in
from skewsvm.errors import on_command_line
from skewsvm.tables.dataset import dataset_from_arrays
from tests.data import blobs

X, Y = blobs(360, 40, columns=3)


def cautions(X, y):
    found = find_cautions(Problem(dataset_from_arrays(X, y), Settings()))
    return [(caution["kind"], caution["column"]) for caution in found]


@pytest.mark.parametrize("columns", [1, 2, 5, 50])
def test_honest_data_gets_no_warning(columns):
    assert not any(cautions(*blobs(360, 40, 1, columns, seed)) for seed in range(3))


def test_a_minority_that_was_oversampled_beforehand():
    rows = np.r_[np.arange(400), np.arange(360, 400)]
    assert cautions(X[rows], Y[rows]) == [("duplicates", None)]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (100 * Y + X[:, 0], "leak"),
        (np.where(Y, "closed", np.where(X[:, 0] > 0, "open", "new")), "leak"),
        (np.random.default_rng(0).permutation(50)[np.arange(400) // 8], "identifier"),
    ],
)
def test_a_column_that_holds_the_answer_is_named(values, kind):
    assert cautions(pl.DataFrame(X).with_columns(extra=values), Y) == [(kind, "extra")]


def test_row_numbers_are_named_whether_or_not_the_reader_left_them_out():
    y = np.random.default_rng(0).permutation(Y)
    numbered = np.column_stack([np.arange(400), X])
    assert cautions(numbered, y) == [("identifier", "column_1")]
    assert cautions(pl.DataFrame(X).with_columns(id=np.arange(400)), y) == [("identifier", "id")]


@pytest.mark.parametrize("rare_rows_are", ["empty", "filled"])
@pytest.mark.parametrize("filling", [X[:, 0], np.array(["a", "b", "c"])[np.arange(400) % 3]])
def test_a_column_that_is_empty_or_filled_in_just_the_rare_rows(rare_rows_are, filling):
    empty = pl.Series((rare_rows_are == "empty") == Y)
    values = pl.Series(filling).set(empty, None)
    assert cautions(pl.DataFrame(X).with_columns(extra=values), Y) == [("leak", "extra")]


def test_a_column_that_is_filled_in_most_rare_rows_and_no_other():
    paid = pl.Series(X[:, 0]).set(pl.Series(np.arange(400) < 372), None)
    assert cautions(pl.DataFrame(X).with_columns(paid=paid), Y) == [("leak", "paid")]


MARKED = np.arange(400) >= 368  # 80% of the rare rows
LETTERS = np.array(["a", "b", "c"])[np.arange(400) % 3]


@pytest.mark.parametrize(
    ("values", "state"),
    [
        (MARKED * (1 + X[:, 0] ** 2), "has a value other than 0"),
        (np.where(MARKED, 2, np.arange(400) % 5 * 3), "is 2"),
        (np.where(MARKED, "written off", LETTERS), "is 'written off'"),
        (np.where(MARKED, LETTERS, "none"), "has a value other than 'none'"),
        ([f"call {k} of x{k % 7} {'bailiff' * m}" for k, m in enumerate(MARKED.tolist())], "holds"),
    ],
)
def test_a_value_that_marks_most_rare_rows_and_no_other(values, state):
    frame = pl.DataFrame(X).with_columns(extra=pl.Series(values))
    (caution,) = leaks_in(dataset_from_arrays(frame, Y))
    assert (caution["kind"], caution["column"], caution["serious"]) == ("leak", "extra", True)
    assert state in caution["message"] and "in 80% of the rare cases" in caution["message"]
    shuffled = frame.with_columns(pl.col("extra").shuffle(seed=0))
    assert leaks_in(dataset_from_arrays(shuffled, Y)) == []


def test_classes_that_are_plainly_unlike_get_one_mild_warning():
    (caution,) = leaks_in(dataset_from_arrays(X + 20 * Y[:, None], Y))
    assert (caution["kind"], caution["column"], caution["serious"]) == ("leak", None, False)


def test_a_measurement_whose_middle_values_are_rare_is_no_identifier():
    length = np.random.default_rng(0).integers(50, size=2000)
    noise = np.random.default_rng(1).random((2000, 2))
    y = (abs(length - 25) < 4) & (noise[:, 0] < 0.9) | (noise[:, 0] < 0.01)
    assert cautions(pl.DataFrame({"length": length, "other": noise[:, 1]}), y) == []


def test_a_small_class_that_stands_apart_and_its_few_copies_do_no_harm():
    rng = np.random.default_rng(0)
    rows, y = rng.normal(size=(213, 8)), np.arange(213) >= 200
    rows[y] = 0.2 * rows[y] + [1.2, -1.2] * 4
    assert [c["kind"] for c in leaks_in(dataset_from_arrays(rows, y))] == []
    rows, y = np.vstack([rows[:200], 0.5 * rows[:60] + 1.5]), np.arange(260) >= 200
    rows[-5:] = rows[-10:-5]
    assert leaks_in(dataset_from_arrays(rows, y)) == []


def test_a_word_that_gives_the_target_away():
    words = np.random.default_rng(0).choice([f"word{k}" for k in range(99)], (400, 9))
    notes = [" ".join([*row, "refunded" * rare]) for row, rare in zip(words, Y, strict=True)]
    assert cautions(pl.DataFrame(X).with_columns(note=pl.Series(notes)), Y) == [("leak", "note")]


def test_a_sparse_column_that_holds_the_answer():
    assert cautions(sparse.csr_matrix(np.column_stack([X, Y])), Y)[0][0] == "leak"


@pytest.mark.parametrize("seed", range(5))
def test_twins_that_chance_explains_get_no_warning(seed):
    rng = np.random.default_rng(seed)
    numbers, y = blobs(900, 100, seed=seed)
    plan, town = (np.char.add("k", rng.integers(n, size=1000).astype(str)) for n in (4, 300))
    for columns in (
        {"plan": plan, "flag": numbers[:, 0] > 1.5},
        {"plan": plan, "town": town},
        {"plan": plan, "a": numbers[:, 0], "b": numbers[:, 1]},
        {"town": town, "a": numbers[:, 0], "b": numbers[:, 1]},
    ):
        assert cautions(pl.DataFrame(columns), y) == []


@pytest.mark.parametrize(("copies", "serious"), [(4, False), (20, True)])
def test_only_many_copies_put_every_figure_in_doubt(copies, serious):
    rows = np.r_[np.arange(400), np.arange(400 - copies, 400)]
    assert [c["serious"] for c in leaks_in(dataset_from_arrays(X[rows], Y[rows]))] == [serious]


def test_advice_fits_the_interface_and_never_repeats_what_was_given():
    rows = np.r_[np.arange(400), np.arange(360, 400)]

    def messages(**roles):
        return [c["message"] for c in leaks_in(dataset_from_arrays(X[rows], Y[rows], **roles))]

    assert "groups=" in messages()[0] and messages(groups=rows) == []
    with on_command_line():
        assert "--group" in messages()[0]
        assert "--group" not in messages(groups=np.arange(440))[0]
