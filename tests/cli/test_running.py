"""Every expected failure is one plain message and an exit status."""

import errno
import os
import subprocess
import sys
import warnings

import numpy as np
import pytest

from skewsvm import InputError, SkewSVMWarning, TableModel, __version__, save
from skewsvm.cli import main
from skewsvm.io import read
from tests.data import blobs


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        (InputError("No [bold]such[/] thing."), 2, "Error: No [bold]such[/] thing.\n"),
        (OSError(errno.ENOSPC, "No space left", "p.csv"), 1, "Error: p.csv: No space left.\n"),
        (MemoryError(), 1, "Error: There is not enough memory. Use fewer rows or columns.\n"),
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
    ],
)
def test_failures_and_warnings_are_plain(failure, status, message, monkeypatch, capsys):
    def fail(*_):
        for _ in range(2):
            warnings.warn("Take care.", SkewSVMWarning, stacklevel=1)
        raise failure

    monkeypatch.setattr(read, "read_file", fail)
    warnings.simplefilter("always")
    assert main(["inspect", "data.csv"]) == status
    assert capsys.readouterr().err == "Warning: Take care.\n" + message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["inspect"], "Give either a data file or --example"),
        (["inspect", "absent.csv"], "There is no file absent.csv."),
        (["inspect", "--example", "iris"], "choose from: yeast4"),
        (["predict", "absent.skew", "-"], "There is no file absent.skew."),
        (["inspect", "--seperator", ";"], "--separator"),
    ],
)
def test_mistakes_on_the_command_line(arguments, message, capsys):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err


def test_help_and_version_import_nothing_heavy():
    code = (
        "import sys; from skewsvm.cli import main; main(['--version']); main(['--help']);"
        "print({'numba', 'sklearn', 'polars', 'pandas'} & set(sys.modules))"
    )
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert (lines[0], lines[-1]) == (f"skewsvm {__version__}", "set()")


NOT_FOR_SCORING = [
    *("sklearn.metrics", "sklearn.model_selection", "sklearn.pipeline", "sklearn.preprocessing"),
    *("clevercsv", "dask", "imblearn", "jinja2", "matplotlib", "onnx"),
    "numba.np.polynomial.polynomial_functions",  # Numba imports it when it prepares to compile
    *("skewsvm.comparison", "skewsvm.export", "skewsvm.monitoring", "skewsvm.report"),
    "skewsvm.streaming",
]


def test_predict_imports_only_what_scoring_needs(tmp_path):
    X, y = blobs(120, 20)
    model, data = str(tmp_path / "model.skew"), str(tmp_path / "rows.csv")
    save(TableModel().fit(X, y), model)
    np.savetxt(data, X, delimiter=",")
    arguments = ["predict", model, data]
    assert main(arguments) == 0  # so that the loops are cached
    code = (
        f"import gc, sys; from skewsvm.cli import main; status = main({arguments});"
        f"print(status, gc.isenabled(), sorted(sys.modules.keys() & {NOT_FOR_SCORING}))"
    )
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert lines[-1] == "0 True []"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_closed_pipe_is_silent_and_a_full_disk_is_one_line():
    def run(output):
        command = [sys.executable, "-m", "skewsvm", "--help"]
        ended = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
        os.close(output)
        return ended.returncode, ended.stderr

    reader, writer = os.pipe()
    os.close(reader)
    assert run(writer) == (141, "")
    assert run(os.open("/dev/full", os.O_WRONLY)) == (1, "Error: No space left on device.\n")
