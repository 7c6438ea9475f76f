import io
import shlex
import sys
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

from skewsvm import METHODS
from skewsvm.cli import main
from skewsvm.cli.output import say_blocks, say_table
from skewsvm.comparison.running.progress import Progress, show_progress
from skewsvm.report import terminal
from skewsvm.report.brief import brief_blocks
from tests.data import blobs


@pytest.mark.parametrize(
    "goal",
    ["gmean", "f2", "mcc", "recall>=0.9", "precision>=0.99", "fpr<=0.05", "top=5%", "cost=20"],
)
def test_every_goal_fits_80_columns_and_leads_with_its_own_figure(goal, quick_compare, capsys):
    result = quick_compare(*blobs(130, 20), ["plain", "dec"], goal=goal)
    results = deepcopy(result.results)
    longest = max(METHODS, key=len)
    row = {**results["methods"]["dec"], "rank": 33, "tied_with_best": True, "seconds": 1234.5}
    results["methods"][longest], results["model"]["method"] = row, longest
    headings, rows = terminal.ranked_table(results)
    say_table(headings, rows)
    say_blocks(brief_blocks(results, room=20))
    text = "\n".join([*terminal.table_notes(results), terminal.answer_text(results)])
    assert max(map(len, (capsys.readouterr().out + text).splitlines())) <= 80
    assert float(rows[-1][2]) == pytest.approx(results["selected"]["goal_value"], abs=1e-3)
    assert ("!" in rows[-1][1]) == (results["selected"]["goal_met"] is False)
    assert ("The goal was not met" in result.to_html()) == ("!" in rows[-1][1])


@pytest.mark.parametrize("room", [14, 20])
def test_the_summary_keeps_its_room_and_counts_the_warnings_left_out(
    room, complete, timed, multiclass, noise, interrupted, capsys
):
    minor = {"kind": "leak", "column": None, "serious": False}
    many = [minor | {"message": f"Worry {k}. " + "Long. " * 20} for k in range(9)]
    for results in (*(r.results for r in (complete, timed, multiclass, noise)), interrupted):
        say_blocks(brief_blocks({**results, "warnings": many}, room))
        printed = capsys.readouterr().out
        assert len(printed.splitlines()) <= room and "whole procedure" in printed
        assert f"{9 - printed.count('Worry')} more warnings" in printed


def test_the_command_prints_28_lines_however_much_is_amiss_and_the_rest_if_asked(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    X, y = blobs(160, 40)
    table = pd.DataFrame({"x": X[:, 0], "shop": np.resize(["a", "b"], 200)})
    for k in range(4):
        table[f"id{k}"], table[f"empty{k}"] = [f"A{k}x{row}" for row in range(200)], None
        table[f"stray{k}"] = ["oops", *X[1:, 1] + k]
    table.assign(refund=y, paid=1 - y, y=y).to_csv("rows.csv", index=False)
    command = shlex.split("compare rows.csv --methods dec --folds 2 --inner-folds 2 --by shop")
    assert main([*command, "--top", "10", "--goal", "recall>=0.5"]) == 0
    brief = capsys.readouterr().out
    assert len(brief.splitlines()) <= 28 and max(map(len, brief.splitlines())) <= 80
    text = " ".join(brief.split())
    assert "Do not rely" in text and "'refund' gives the target away" in text
    assert "Likewise for" in text and "skewsvm predict" not in text
    assert main([*command, "--verbose", "--overwrite"]) == 0
    verbose = capsys.readouterr().out
    for rest in ("'stray3' has 1 cell", "balanced-forest", "each subgroup of 'shop'"):
        assert rest in verbose and rest not in brief


def test_a_method_that_failed_is_named_with_its_reason(binary):
    results = deepcopy(binary.results)
    results["methods"]["smote"].update(status="failed", rank=None, reason="Too few rows.")
    assert "Failed: smote. Too few rows." in terminal.table_notes(results)
    assert len(terminal.ranked_table(results)[1]) == 3


def test_a_log_gets_a_few_plain_lines_with_the_time_left(capsys):
    with show_progress() as listener:
        for done in range(20, 100):
            remaining = None if done == 20 else 3.0 * (100 - done)
            listener(Progress("comparing", done, 100, 20, "dec", done - 20.0, remaining))
    lines = capsys.readouterr().err.splitlines()
    assert lines[:4] == [
        "Resuming: an earlier run finished 20 of 100 steps.",
        "Comparing methods: 20/100 steps",
        "This will take roughly 4 min. To bound it, give time_budget=SECONDS, or fewer methods "
        "with methods=.",
        "Comparing methods: 21/100 steps, about 4 min left",
    ]
    assert len(lines) == 11


def test_a_terminal_gets_a_bar_and_its_cursor_back_after_ctrl_c(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    screen = Terminal()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys, "stderr", screen)
    with pytest.raises(KeyboardInterrupt), show_progress() as listener:
        listener(Progress("comparing", 5, 10, 0, "dec", 600.0, 600.0))
        raise KeyboardInterrupt
    assert "5/10 steps, about 10 min left" in screen.getvalue()
    assert "\x1b[?25h" in screen.getvalue()


def test_the_command_writes_the_page_and_prints_a_command_that_scores(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    np.savetxt("rows.csv", np.column_stack(blobs(80, 20, shift=2)), delimiter=",")
    quick = ["--methods", "dec", "--folds", "2", "--inner-folds", "2"]
    assert main(["compare", "rows.csv", *quick, "--out", "my run"]) == 0
    printed = capsys.readouterr().out
    assert "of the 20 rare cases" in printed and "whole procedure" in printed
    assert "of the 20 rare cases" in (tmp_path / "my run" / "report.html").read_text()
    scoring = printed.splitlines()[-1].replace("NEW_DATA", "rows.csv")
    assert main(shlex.split(scoring)[1:]) == 0
    assert len((tmp_path / "scores.csv").read_text().splitlines()) == 101
