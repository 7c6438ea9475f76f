"""What mypy tells a user of their own script."""

import re
from pathlib import Path

import pytest

SCRIPT = """\
import skewsvm
from skewsvm import SMOTESVM  # error
from skewsvm import SVC, AutoSVC, TableModel, load, make
SVC(Cc=1)  # error
SVC(C="1")  # error
AutoSVC(gaol="f1")  # error
TableModel(metod="dec")  # error
skewsvm.compare([[1]], [1], fold=3)  # error
model = SVC(C=2).set_params(gamma=1).fit([[0], [1]], [0, 1])
print(model.support_, model.score([[0]], [0]), load("m.skew").predict_proba([[0]]))
a: int = load("m.skew")  # error
b: int = make("dec")  # error
c: int = model.predict([[0]])  # error
d: int = make("dec").predict([[0]])  # error
e: int = load("m.skew").predict([[0]])  # error
"""


def test_mistakes_are_found_and_sound_lines_pass(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    monkeypatch.chdir(Path(__file__).parents[1])  # for the project's cache
    output = api.run([str(script), "--follow-imports=silent"])[0]
    found = {int(line) for line in re.findall(r"script\.py:(\d+): error", output)}
    assert found == {k for k, line in enumerate(SCRIPT.splitlines(), 1) if "# error" in line}, (
        output
    )
