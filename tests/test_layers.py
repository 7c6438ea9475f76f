"""Imports point one way, so that each layer can be read without the ones after it."""

import ast
from pathlib import Path

import pytest

import skewsvm

LAYERS = [
    *("version", "errors", "core", "estimators", "metrics", "decision", "model_selection"),
    *("tables", "io", "history", "results", "inspection", "methods", "evaluation", "table_model"),
    *("persistence", "export", "report", "comparison", "studies", "cli"),
]
PACKAGE = Path(skewsvm.__file__).parent


def imports(source):
    """Every imported name, in full."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "skewsvm.(relative)" if node.level else node.module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def forbidden(source, layer):
    """The package itself reaches every layer, so it and its public names are forbidden too."""
    allowed = [["skewsvm", name] for name in LAYERS[: LAYERS.index(layer) + 1]]
    paths = [name.split(".") for name in imports(source)]
    return [".".join(path) for path in paths if path[0] == "skewsvm" and path[:2] not in allowed]


def files(layer):
    return [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_earlier_ones(layer):
    found = {path.name: forbidden(path.read_text("utf-8"), layer) for path in files(layer)}
    assert {name: wrong for name, wrong in found.items() if wrong} == {}


@pytest.mark.parametrize(
    "line",
    ["import skewsvm", "from skewsvm import SVC", "import skewsvm.cli.app", "from . import x"],
)
def test_every_way_round_the_order_is_caught(line):
    assert forbidden(f"def f():\n    {line}", "methods")


def test_every_module_is_in_a_layer():
    placed = {path for layer in LAYERS for path in files(layer)}
    assert {p.stem for p in set(PACKAGE.rglob("*.py")) - placed} == {"__init__", "__main__"}


def test_the_core_knows_no_scikit_learn():
    names = {name for path in files("core") for name in imports(path.read_text("utf-8"))}
    assert [name for name in names if name.startswith("sklearn")] == []
