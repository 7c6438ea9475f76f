"""Cached machine code never outlives its sources, and a damaged file is compiled again."""

import importlib
import sys

import pytest

from skewsvm.core import code_cache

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
    code_cache._sources_digest.cache_clear()
    code_cache._read_module.cache_clear()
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
