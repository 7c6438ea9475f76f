"""Files, frames and clusters all give the same sample, and a failure leaves nothing behind."""

import errno
import pickle
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from skewsvm import InputError, TableModel, load
from skewsvm.cli import main
from skewsvm.streaming.sources import Loader
from skewsvm.streaming.survey import Survey
from skewsvm.tables.options import ReadOptions
from tests.streaming.tables import KEPT, as_folder, events, from_files, from_frame, sales

SALES = sales()
QUICK = ["--method", "logistic", "--inner-folds", "2", "--max-rows", str(KEPT)]
HISTORY = ["--time", "time", "--entity", "card", "--label-delay", "20"]


def assert_stands_for_sales(data):
    assert data.class_counts == dict(enumerate(np.bincount(SALES["rare"])))
    assert_array_equal(data.features["size"], SALES["size"][data.rows])
    assert_array_equal(data.labels, SALES["rare"][data.rows])
    assert len(data.rows) < 1.2 * KEPT and data.weights.sum() == pytest.approx(len(SALES))


@pytest.mark.parametrize("files", [1, 3, 40])
@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_files_are_streamed(kind, files, tmp_path):
    folder = as_folder(SALES, tmp_path / "sales", files, kind)
    assert_stands_for_sales(from_files(folder if files > 1 else next(folder.iterdir())))


def test_a_lazy_frame_gives_the_sample_of_its_rows():
    lazy, held = from_frame(SALES.lazy().filter(pl.col("size") < 99)), from_frame(SALES)
    assert_stands_for_sales(lazy)
    assert_array_equal(lazy.weights, held.weights)


def test_a_dask_frame_is_streamed():
    frame = pd.DataFrame(SALES.to_dict(as_series=False))
    assert_stands_for_sales(from_frame(pytest.importorskip("dask.dataframe").from_pandas(frame, 3)))


def test_arrays_and_values_beside_them_stay_with_their_rows():
    X, y = SALES["size", "age"].to_numpy(), SALES["rare"].to_numpy()
    data = Loader(KEPT).from_python(X, y, by=SALES["shop"], amount=abs(X[:, 0]))
    assert_array_equal(data.by["shop"], SALES["shop"][data.rows])
    assert_array_equal(data.amounts, abs(X[data.rows, 0]))


def test_times_in_text_are_read_as_those_of_a_typed_column(tmp_path):
    log = events().with_columns(pl.from_epoch(pl.col("time") * 977 + 10**9))
    roles = {"time": "time", "entity": "card", "label_delay": "1d"}
    typed, text = (
        from_files(as_folder(log, tmp_path / kind, kind=kind), **roles)
        for kind in ("parquet", "csv")
    )
    assert_array_equal(typed.times, text.times)
    assert_array_equal(*(d.streamed_history.matrix[d.rows.argsort()] for d in (typed, text)))


def test_a_cell_that_cannot_be_read_is_told_even_if_its_row_is_not_kept(tmp_path):
    frame = SALES.with_columns(SALES["size"].cast(pl.String).scatter(12_345, "broken"))
    data = from_files(as_folder(frame, tmp_path / "sales", kind="csv"))
    told = "1 cell that cannot be read, such as 'broken' on line 2347 of sales/part-2.csv"
    assert told in data.notes[-1]


def test_a_decimal_mark_in_one_file_holds_for_all_and_two_are_refused(tmp_path):
    folder = tmp_path / "t"
    folder.mkdir()
    for number, cells in enumerate([("1,250", "2,500"), ("0,5", "1,75")]):
        rows = (f"{cells[k % 2]};{int(k % 50 == 0)}\n" for k in range(4_000))
        (folder / f"{number}.csv").write_text("x;rare\n" + "".join(rows))
    assert set(from_files(folder).features["x"]) == {1.25, 2.5, 0.5, 1.75}
    (folder / "2.csv").write_text("x;rare\n" + "0.5;0\n1.75;1\n" * 2_000)
    with pytest.raises(InputError, match=r"1\.csv has decimal commas and t/2\.csv decimal points"):
        from_files(folder)


def test_a_file_with_other_columns_is_named(tmp_path):
    folder = as_folder(SALES, tmp_path / "sales")
    SALES[:5_000].drop("age").write_parquet(folder / "part-2.parquet")
    with pytest.raises(InputError, match=r"columns of sales/part-2\.parquet .* lacks 'age'"):
        from_files(folder)


def test_files_that_change_between_passes_are_refused(tmp_path, monkeypatch):
    folder, pilot = as_folder(SALES, tmp_path / "sales", kind="csv"), Survey.pilot

    def change_and_go_on(survey):
        SALES[:100].write_csv(folder / "part-1.csv")
        return pilot(survey)

    monkeypatch.setattr(Survey, "pilot", change_and_go_on)
    with pytest.raises(InputError, match="sales changed while it was being read"):
        from_files(folder)


def test_fit_says_how_many_rows_it_read_and_kept(tmp_path, capsys):
    folder, out = as_folder(SALES, tmp_path / "sales"), tmp_path / "m.skew"
    assert main(["fit", str(folder), "--out", str(out), *QUICK]) == 0
    said = capsys.readouterr()
    assert "Read 20,000 rows and kept " in said.out and "of 20,000 rows" in said.err
    assert sum(load(out).class_counts_.values()) == 20_000 and load(out).max_rows == KEPT


def damage(folder, monkeypatch):
    data = bytearray((path := folder / "part-2.parquet").read_bytes())
    path.write_bytes(data[:4] + bytes(2_000) + data[2_004:])


def failing_write(error):
    def prepare(folder, monkeypatch):
        dump, calls = pickle.dump, iter(range(2))

        def fail(*arguments):
            if next(calls, None) is None:
                raise error
            dump(*arguments)

        monkeypatch.setattr(pickle, "dump", fail)

    return prepare


@pytest.mark.parametrize(
    ("prepare", "status", "message"),
    [
        (damage, 2, "log/part-2.parquet is a damaged Parquet file"),
        (failing_write(OSError(errno.ENOSPC, "full")), 1, "is full. Set TMPDIR"),
        (failing_write(KeyboardInterrupt()), 130, "Interrupted."),
    ],
    ids=["damaged file", "full disk", "Ctrl-C"],
)
def test_a_failed_pass_loses_nothing_and_leaves_nothing(
    prepare, status, message, tmp_path, monkeypatch, capsys
):
    folder = as_folder(events().sample(fraction=1, shuffle=True, seed=0), tmp_path / "log")
    (out := tmp_path / "m.skew").write_text("an older model")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    prepare(folder, monkeypatch)
    assert main(["fit", str(folder), "--out", str(out), "--overwrite", *QUICK, *HISTORY]) == status
    assert message in capsys.readouterr().err
    assert out.read_text() == "an older model" and not list(scratch.iterdir())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log", "m.skew", "scratch"]


# On a worker: the first to be given a partition of the second pass dies with it.
DYING = """
import os
from skewsvm.streaming.sampler import Sampler

def add_or_die(sampler, batch, add=Sampler.add):
    try:
        os.close(os.open(marker, os.O_CREAT | os.O_EXCL))
    except FileExistsError:
        return add(sampler, batch)
    os._exit(1)

Sampler.add = add_or_die
"""


def test_a_cluster_gives_the_same_model_though_a_worker_dies(tmp_path):
    distributed = pytest.importorskip("distributed")
    folder, marker = as_folder(SALES, tmp_path / "sales", 8), tmp_path / "died"
    frame = pytest.importorskip("dask.dataframe").read_parquet(folder)
    here = TableModel("logistic", max_rows=KEPT, inner_folds=2).fit(frame, "rare")
    assert main(["fit", str(folder), "--out", str(tmp_path / "here.skew"), *QUICK]) == 0
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        client.run(exec, DYING, {"marker": str(marker)})
        flags = ["--out", str(tmp_path / "there.skew"), "--scheduler", cluster.scheduler_address]
        assert main(["fit", str(folder), *flags, *QUICK]) == 0
        with distributed.get_task_stream(client) as tasks:
            there = TableModel("logistic", max_rows=KEPT, inner_folds=2).fit(frame, "rare")
        SALES[:2_500].drop("age").write_parquet(folder / "part-5.parquet")
        with pytest.raises(InputError, match="lacks 'age'"):
            Loader(KEPT, scheduler=client).from_files(folder, ReadOptions())
    assert marker.exists() and sum("skewsvm-pass" in str(t["key"]) for t in tasks.data) >= 16
    scores = (load(tmp_path / f"{name}.skew").score_samples(SALES) for name in ("here", "there"))
    assert_array_equal(*scores)
    assert_array_equal(here.score_samples(SALES), there.score_samples(SALES))
