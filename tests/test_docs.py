"""The code in the manual and in the docstrings runs, and the manual covers the public names."""

import doctest
import json
import re
import shlex
from pathlib import Path

import pytest

import skewsvm
from skewsvm.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if python_blocks(p) and p != TUTORIAL], ids=lambda p: p.stem
)
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(python_blocks(page)), str(page), "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.stem)
def test_a_pages_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")
@pytest.mark.parametrize("name", skewsvm.__all__)
def test_a_docstrings_example_holds(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docstring = getattr(skewsvm, name).__doc__ or ""
    example = doctest.DocTestParser().get_doctest(docstring, {}, name, "", 0)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example).failed == 0


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in skewsvm.__all__ if not re.search(rf"`{name}\b", page)] == []


def run_commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        status = re.search(r"# exit status (\d)", line)
        assert (program, main(arguments)) == ("skewsvm", int(status[1]) if status else 0), line


def test_the_tutorial_runs_and_does_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, variables = TUTORIAL.read_text("utf-8"), {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        run_commands(block) if language == "sh" else exec(block, variables)
    results = json.loads(Path("run/results.json").read_text("utf-8"))
    effects = {effect["column"]: effect["points"] for effect in results["effects"]}
    amount, income = (effects[name] for name in ("amount", "income"))
    assert amount[0]["log_odds"] < 0 < amount[-1]["log_odds"]
    assert income[0]["log_odds"] > 0 > income[-1]["log_odds"]
    assert (effects["purpose"][0]["value"], effects["note"][0]["value"]) == ("business", "arrears")
    assert Path("review.csv").read_text("utf-8").count(",default,") == 20
    assert "purpose = business (raises" in Path("scores.csv").read_text("utf-8")
