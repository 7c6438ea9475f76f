"""Nothing is lost or left behind: files that are in the way, signals, and closed streams."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from skewsvm import save
from skewsvm.cli import main
from skewsvm.io import read
from skewsvm.results.comparison import HELD_OUT
from skewsvm.tables.dataset import make_dataset
from tests.table_model.trained import customers, train

FRAME = customers()
COMMAND = [sys.executable, "-m", "skewsvm"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and a shell")


def fit(frame):
    frame.write_csv("train.csv")
    frame.head(9).write_csv("new.csv")
    save(train(make_dataset(read.read_file("train.csv"))), "m.skew")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit(FRAME)


DATA = {
    "training rows": lambda path: FRAME.write_csv(path),
    "no labels": lambda path: FRAME.drop("outcome").rename(str.upper).write_csv(path),
    "no header": lambda path: FRAME.write_csv(path, include_header=False, separator=";"),
    "parquet": lambda path: FRAME.write_parquet(path),
    "a bad row": lambda path: Path(path).write_text(FRAME.write_csv() + "1,2\n"),
    "libsvm": lambda path: Path(path).write_text("1 1:2 3:1\n0 2:1\n"),
}


@pytest.mark.parametrize("kind", DATA)
def test_scores_replace_data_only_when_asked(kind, capsys):
    DATA[kind]("kept")
    before, command = Path("kept").read_bytes(), ["predict", "m.skew", "new.csv", "--out", "kept"]
    assert main(command) == 2 and Path("kept").read_bytes() == before
    assert "holds data and no scores; give another name, or --overwrite" in capsys.readouterr().err
    assert main([*command, "--overwrite"]) == 0
    assert Path("kept").read_text().startswith("label,score")


def test_scores_replace_scores_even_with_every_column_carried():
    carried = [word for name in FRAME.columns for word in ("--id", name)]
    for flags in (carried, ["--reasons", "1"], [], []):
        assert main(["predict", "m.skew", "new.csv", "--out", "p.csv", *flags]) == 0


def test_data_with_columns_named_like_the_scores_is_still_data():
    frame = FRAME.select("town", label="age", score="amount", probability="outcome")
    fit(frame)
    assert main(["predict", "m.skew", "new.csv", "--out", "train.csv"]) == 2


@pytest.mark.parametrize(
    "command",
    [
        "predict m.skew run/held_out.csv --out link",
        "predict m.skew run/held_out.csv --out p.csv --top 2 --save link",
        "fit run/held_out.csv --out link",
        "compare link --out run",
        "compare train.csv --validation link --out run",
    ],
)
def test_an_input_is_never_replaced(command, capsys):
    Path("run").mkdir()
    os.link(shutil.copy("train.csv", Path("run", HELD_OUT)), "link")
    assert main([*command.replace("held_out.csv", HELD_OUT).split(), "--overwrite"]) == 2
    assert "also an input" in capsys.readouterr().err


def test_a_model_replaces_another_kind_of_file_only_when_asked():
    command = ["predict", "m.skew", "new.csv", "--top", "2", "--save", "train.csv"]
    assert [main(command), main([*command, "--overwrite"])] == [2, 0]
    assert main(["predict", "train.csv", "new.csv"]) == 0


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_nothing_behind(name, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    before = set(tmp_path.rglob("*"))
    with subprocess.Popen(
        [*COMMAND, "predict", "m.skew", "-", "--out", "p.csv"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(getattr(signal, name), signal.SIG_DFL),
    ) as process:
        while not list(scratch.glob("*/input")) and process.poll() is None:
            time.sleep(0.05)
        assert list(tmp_path.glob(".p.csv.*"))
        process.send_signal(getattr(signal, name))
        assert process.wait(60) == 128 + getattr(signal, name)
        assert process.stderr.read() == b"Interrupted.\n"
    assert set(tmp_path.rglob("*")) == before


@posix
@pytest.mark.parametrize(("handler", "status"), [(signal.SIG_DFL, 129), (signal.SIG_IGN, 0)])
def test_an_ignored_signal_stays_ignored_and_handlers_are_put_back(handler, status, monkeypatch):
    read_file = read.read_file

    def signalled(*arguments):
        signal.raise_signal(signal.SIGHUP)
        return read_file(*arguments)

    monkeypatch.setattr(read, "read_file", signalled)
    before = signal.signal(signal.SIGHUP, handler)
    try:
        assert main(["inspect", "train.csv"]) == status
    finally:
        assert signal.signal(signal.SIGHUP, before) == handler


def test_with_standard_error_closed_no_message_gets_among_the_scores(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert main(["predict", "m.skew", "new.csv"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 10


@posix
def test_closed_streams_give_no_traceback():
    def run(arguments):
        line = ["sh", "-c", f'"$@" {arguments}', "sh", *COMMAND]
        ended = subprocess.run(line, capture_output=True, text=True)
        return ended.returncode, ended.stdout + ended.stderr

    assert run("--help >&-") == run("--version <&- >&- 2>&-") == (0, "")
    assert run("inspect --example none 2>&-") == (2, "")
    message = "Error: Standard output is closed, so the scores would be lost; give --out.\n"
    assert run("predict m.skew new.csv >&-") == (2, message)
