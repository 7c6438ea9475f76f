"""`inspect` and `methods`."""

import re

from skewsvm import METHODS, save
from skewsvm.cli import main
from tests.table_model.trained import customers, train


def test_a_data_file_shows_its_classes_columns_and_notes(tmp_path, capsys):
    customers().rename({"age": "[red]\x1b[2J"}).write_csv(tmp_path / "t.csv", separator=";")
    assert main(["inspect", str(tmp_path / "t.csv"), "--drop", "amount"]) == 0
    shown = re.sub(" +", " ", capsys.readouterr().out)
    for part in (
        "120 rows",
        "fraud 20 16.67%",
        "1 id identifier",
        "2 amount dropped",
        "semicolons",
    ):
        assert part in shown
    assert r"3 [red]\x1b[2J number" in shown


def test_the_columns_are_shown_even_when_the_target_is_wrong(capsys):
    assert main(["inspect", "--example", "abalone9-18", "--target", "Whole_weight"]) == 2
    output = capsys.readouterr()
    assert "Shell_weight" in output.out
    assert "give --target" in output.err


def test_a_model_shows_its_method_threshold_and_columns(tmp_path, capsys):
    model = train(customers())
    save(model, tmp_path / "saved")
    assert main(["inspect", str(tmp_path / "saved")]) == 0
    shown = capsys.readouterr().out
    for part in ("Method: dec", f"above {model.threshold_:.4g}", "Positive class: fraud", "'Köln'"):
        assert part in shown


def test_methods_lists_all_and_describes_one(capsys):
    assert main(["methods"]) == 0
    assert set(METHODS) <= {line.split(" ")[0] for line in capsys.readouterr().out.splitlines()}
    assert main(["methods", "smote"]) == 0
    assert "Parameters" in capsys.readouterr().out
    assert main(["methods", "smot"]) == 2
    assert "Did you mean 'smote'?" in capsys.readouterr().err
