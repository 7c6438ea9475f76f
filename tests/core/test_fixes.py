"""Cached code never outlives its sources, and nothing depends on Numba's private names."""

import contextlib
import gc
import importlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numba
import pytest
from numba.core import caching

from skewsvm.core import compiler, fixes

SOURCES = {
    "__init__": "",
    "constants": "STEP = 1\n",
    "unrelated": "",
    "callee": "from skewsvm.core.compiler import inner\nfrom toy import (\n    constants,\n)\n"
    "@inner\ndef step():\n    return constants.STEP\n",
    "caller": "from skewsvm.core.compiler import compiled\nfrom toy.callee import step  # why\n"
    "@compiled\ndef add(x):\n    return x + step()\n",
}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (tmp_path / "toy").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "toy" / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    return tmp_path / "toy"


def run_afresh():
    """The result as a new process would get it, and whether it came from the cache."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
        del sys.modules[name]
    fixes._sources_digest.cache_clear()
    fixes._read_module.cache_clear()
    add = importlib.import_module("toy.caller").add
    return add(10), bool(add.stats.cache_hits)


def test_a_change_two_imports_away_compiles_again(toy):
    assert [run_afresh(), run_afresh()] == [(11, False), (11, True)]
    (toy / "unrelated.py").write_text("x = 1\n")
    assert run_afresh() == (11, True)
    (toy / "constants.py").write_text("STEP = 2\n")
    assert [run_afresh(), run_afresh()] == [(12, False), (12, True)]


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:-9], lambda b: b[:999] + bytes([b[999] ^ 1]) + b[1000:]],
    ids=["emptied", "cut short", "one bit"],
)
def test_a_damaged_file_compiles_again(toy, damage):
    run_afresh()
    (cached,) = toy.rglob("*.nbc")
    cached.write_bytes(damage(cached.read_bytes()))
    assert [run_afresh(), run_afresh()] == [(11, False), (11, True)]


def test_a_file_that_cannot_be_written_stops_nothing(toy):
    run_afresh()
    (cached,) = toy.rglob("*.nbc")
    cached.unlink()
    cached.mkdir()
    assert run_afresh() == (11, False)


VECTORS = """
from skewsvm.core.compiler import compiled, inlined
from skewsvm.core.simd import load, on_stack, store
from toy.callee import step
@inlined
def doubled(values):
    room = on_stack(values, 32)
    store(room, 0, load(values, 0) + load(values, 0))
    return room[3]
@compiled
def add(values):
    return doubled(values) + step()
"""
# Each name is gone while skewsvm is imported. Numba itself needs them back to compile.
WITHOUT_NAMES = """
import numba, numpy, pytest
from numba.core import caching, codegen, cpu, event
numba.njit(lambda: 0)  # Numba sets itself up
with pytest.MonkeyPatch.context() as patch:
    patch.delattr(caching, "FunctionCache")
    patch.delattr(codegen, "get_host_cpu_features")
    patch.delattr(codegen, "JITCodeLibrary")
    patch.delattr(cpu, "CPUTargetOptions")
    patch.delattr(event, "Listener")
    from toy.vectors import add, doubled
print(add(numpy.arange(32.0)), len(add.stats.cache_hits), "_nrt" in doubled.targetoptions)
"""


def test_plain_numba_takes_over_where_names_are_missing(toy):
    def run():
        env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_CACHE_DIR": ""}
        command = [sys.executable, "-B", "-c", WITHOUT_NAMES]
        return subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout.split()

    (toy / "vectors.py").write_text(VECTORS)
    assert [run(), run()] == [[b"7.0", b"0", b"False"], [b"7.0", b"1", b"False"]]
    assert len(list(toy.rglob("*.nbi"))) == 1  # the index of Numba's own cache
    (toy / "constants.py").write_text("STEP = 2\n")
    assert run() == [b"8.0", b"0", b"False"]


@pytest.mark.parametrize("name", ["_impl", "_cache_file"])
def test_a_renamed_attribute_of_the_cache_is_done_without(toy, monkeypatch, name):
    class Renamed(caching.FunctionCache):
        def __init__(self, function):
            super().__init__(function)
            delattr(self, name)

    monkeypatch.setattr(caching, "FunctionCache", Renamed)
    assert [run_afresh(), run_afresh()] == [(11, False), (11, True)]
    assert list(toy.rglob("*.nbi"))


def test_a_helper_gets_machine_code_only_inside_its_caller(toy):
    assert run_afresh() == (11, False)
    (helper,) = sys.modules["toy.callee"].step.overloads.values()
    assert not helper.library.get_pointer_to_function(helper.fndesc.llvm_func_name)


@pytest.mark.parametrize("returned", ["1", "no_such_name"])
def test_compiling_is_timed_and_gives_the_collector_back(returned):
    scope = {"__name__": "skewsvm.made_up"}
    exec(f"def made_up(): return {returned}", scope)
    started, spells = time.monotonic(), len(compiler._spells)
    with contextlib.suppress(numba.TypingError):
        numba.njit(scope["made_up"])()
    assert gc.isenabled() and len(compiler._spells) == spells + 1
    assert 0 < compiler.seconds_compiling(started) <= time.monotonic() - started


def test_an_option_that_numba_lacks_is_left_out():
    assert fixes.known_options(_nrt=False, no_such_option=True) == {"_nrt": False}


def test_no_other_module_reaches_into_numba():
    sources = Path(fixes.__file__).parents[1].rglob("*.py")
    inside = re.compile(r"numba\.(?!njit|extending)\w")
    assert [path.name for path in sources if inside.search(path.read_text("utf-8"))] == ["fixes.py"]
