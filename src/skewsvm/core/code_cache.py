"""Compiled code on disk, used only while it is intact and all of its sources are unchanged.

Numba's own cache looks at a function's file alone, though the code that the function calls is
compiled into it, and it trusts whatever bytes it finds.
"""

import ast
import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

# Parsing only these statements is far quicker than parsing the file.
_IMPORT = re.compile(r"^[ \t]*((?:from [\w.]+ )?import (?:\([^)]*\)|[\w., ]+?)) *(?:#.*)?$", re.M)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class CodeCache(FunctionCache):
    """Numba's cache of one function, in Numba's folder, but kept in `_CheckedFiles`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stem = Path(self.cache_path, self._impl.filename_base)
        self._cache_file = _CheckedFiles(stem, _sources_digest(function.__module__))

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs a compilation next time, and nothing else.
            super().save_overload(sig, data)


class _CheckedFiles:
    """A file for each signature, headed by a checksum of its content and of the sources."""

    def __init__(self, stem: Path, sources: bytes) -> None:
        self.stem, self.sources = stem, sources

    def load(self, key: Any) -> Any:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != self._checksum(content):
            return None
        stored_key, code = pickle.loads(content)
        return code if stored_key == key else None

    def save(self, key: Any, code: Any) -> None:
        content = dumps((key, code))
        self._path(key).write_bytes(self._checksum(content) + content)

    def flush(self) -> None:
        for path in self.stem.parent.glob(f"{self.stem.name}.*.nbc"):
            path.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        return Path(f"{self.stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}.nbc")

    def _checksum(self, content: bytes) -> bytes:
        return hashlib.sha256(self.sources + content).digest()


@cache
def _sources_digest(module: str) -> bytes:
    """Of the module, and of every module of its package that it imports, however indirectly."""
    package = module.partition(".")[0]
    root = Path(sys.modules[package].__file__ or "").parents[1]
    digests: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in digests and name.partition(".")[0] == package:
            digests[name], imported = _read_module(root.joinpath(*name.split(".")))
            waiting += imported
    if not digests[module]:
        raise FileNotFoundError(f"The source of {module} is not on disk.")
    return hashlib.sha256(repr([numba.__version__, *sorted(digests.items())]).encode()).digest()


@cache
def _read_module(stem: Path) -> tuple[bytes, tuple[str, ...]]:
    """The digest of a module's source, and what it imports; nothing if there is no such module."""
    path = next(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)
    if path is None:
        return b"", ()
    source = path.read_text("utf-8")
    imported: list[str] = []
    for statement in _IMPORT.findall(source):
        with suppress(SyntaxError):  # a sentence that starts with "import"
            node: Any = ast.parse(statement).body[0]
            parent: list[Any] = [node.module] if isinstance(node, ast.ImportFrom) else []
            imported += [*parent, *(".".join([*parent, alias.name]) for alias in node.names)]
    return hashlib.sha256(source.encode()).digest(), tuple(imported)
