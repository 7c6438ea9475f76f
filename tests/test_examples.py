import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
EXPECTED = {
    "compare_methods.py": ("rare cases", ["abalone-skewsvm/report.html", "precision-recall.png"]),
    "draw_the_gallery.py": ("8 pictures", ["gallery/costs.png"]),
    "reach_a_recall.py": ("The rows to look at first", []),
    "see_the_boundary.py": ("Wrote", ["boundaries.png"]),
}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_an_example_runs_in_an_empty_folder(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    plt.close("all")
    words, files = EXPECTED[name]
    assert words in capsys.readouterr().out
    assert all(Path(file).stat().st_size > 1000 for file in files)
