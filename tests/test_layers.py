"""Imports point one way, so that each layer can be read without the ones after it."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import skewsvm

LAYERS = [
    *("version", "errors", "core", "estimators", "metrics", "decision", "model_selection"),
    *("tables", "io", "history", "streaming", "results", "inspection", "predictor", "methods"),
    *("evaluation", "table_model", "persistence", "export", "report", "monitoring"),
    *("comparison", "studies"),
    "cli",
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


def circle(sources):
    """Modules that import each other, wherever the statement stands; `sources` is by name."""
    graph = {}
    for module, source in sources.items():
        owners = (n if n in sources else n.rpartition(".")[0] for n in imports(source))
        graph[module] = {owner for owner in owners if owner in sources}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def test_no_modules_import_each_other():
    sources = {}
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        sources[".".join(parts).removesuffix(".__init__")] = path.read_text("utf-8")
    assert circle(sources) == []


@pytest.mark.parametrize(
    "back",
    ["import p.a", "if TYPE_CHECKING:\n    from p.a import A", "def f():\n    from p import a"],
)
def test_every_kind_of_circle_is_caught(back):
    sources = {"p.a": "from p.b import B", "p.b": "from p import c", "p.c": back}
    assert set(circle(sources)) == {"p.a", "p.b", "p.c"}
