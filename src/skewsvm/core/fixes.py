"""All that touches Numba's private names. Where a name is missing, plain Numba takes over.

Each part says when it can go. The names are those of Numba 0.61 to 0.68.
"""

import ast
import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba

# Parsing only these statements is far quicker than parsing the file.
_IMPORT = re.compile(r"^[ \t]*((?:from [\w.]+ )?import (?:\([^)]*\)|[\w., ]+?)) *(?:#.*)?$", re.M)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def target_features() -> str:
    """LLVM's list of what the processor can do, or "". It can go once Numba publishes that."""
    try:
        chosen = numba.config.CPU_FEATURES
        return str(numba.core.codegen.get_host_cpu_features() if chosen is None else chosen)
    except AttributeError:
        return ""


def known_options(**options: Any) -> dict[str, Any]:
    """Those of these undocumented `njit` options that exist. Each only saves time."""
    try:
        known = numba.core.cpu.CPUTargetOptions
    except AttributeError:
        return {}
    return {name: value for name, value in options.items() if hasattr(known, name)}


def linked_only() -> dict[str, Any]:
    """The `njit` options of a function that only compiled code calls.

    Numba optimises each function and makes its machine code, and does both again inside each
    caller. These options leave the first time out. They can go once Numba does so itself.
    """
    try:
        compiler, library = numba.core.compiler.Compiler, numba.core.codegen.JITCodeLibrary
        _ = library._optimize_final_module, library._finalize_final_module
        _ = numba.core.compiler.Flags.no_compile, numba.core.base.BaseContext.insert_user_function
    except AttributeError:
        return {}

    class Unoptimised(library):  # type: ignore[misc, valid-type]
        def _optimize_final_module(self) -> None:
            pass

        def _finalize_final_module(self) -> None:
            self._finalized = True

    class Linking(compiler):  # type: ignore[misc, valid-type]
        def compile_extra(self, function: Any) -> Any:
            context = self.state.targetctx
            self.state.flags.no_compile = True
            self.state.library = Unoptimised(context.codegen(), function.__qualname__)
            result = super().compile_extra(function)
            key = object().__sizeof__  # Callers find the code by a built-in function of its own.
            context.insert_user_function(key, result.fndesc, [result.library])
            return result._replace(entry_point=key)

    return {"pipeline_class": Linking}


def while_compiling(prefix: str, around: Callable[[], AbstractContextManager[Any]]) -> None:
    """Enter a context while Numba compiles a function of such a module, and what that calls."""
    with suppress(AttributeError):

        class Listener(numba.core.event.Listener):
            # Numba compiles on one thread at a time.
            depth, entered = 0, ExitStack()

            def on_start(self, event: Any) -> None:
                with suppress(AttributeError, KeyError):
                    if self.depth:
                        self.depth += 1
                    elif event.data["dispatcher"].py_func.__module__.startswith(prefix):
                        self.entered.enter_context(around())
                        self.depth = 1

            def on_end(self, event: Any) -> None:
                self.depth = max(0, self.depth - 1)
                if not self.depth:
                    self.entered.close()

        numba.core.event.register("numba:compile", Listener())


def cached_njit(function: Callable[..., Any], **options: Any) -> Any:
    """`njit` with code on disk that is used only while it is intact and its sources are unchanged.

    Numba's own cache looks at a function's file alone, though the code that the function calls is
    compiled into it, and it trusts whatever bytes it finds. This can go once Numba checks both.
    """
    dispatcher = numba.njit(function, **options)
    # With no folder to write, or no source to check, each process compiles for itself.
    with suppress(RuntimeError, OSError):
        sources = _sources_digest(function.__module__)
        try:
            _replace(dispatcher, "_cache", _checked_cache(function, sources))
        except (AttributeError, TypeError):
            # Numba names its files after the function, so changed sources get new ones.
            function.__qualname__ += f"_{sources.hex()[:12]}"
            return numba.njit(function, cache=True, **options)
    return dispatcher


def _checked_cache(function: Callable[..., Any], sources: bytes) -> Any:
    found = numba.core.caching.FunctionCache(function)
    stem = Path(found.cache_path, found._impl.filename_base)
    _replace(found, "_cache_file", _CheckedFiles(stem, sources, numba.core.serialize.dumps))
    with suppress(AttributeError):
        found.load_overload = partial(
            _load, numba.core.runtime.rtsys.initialize, found._load_overload
        )
    return found


def _load(
    start_runtime: Callable[[Any], None],
    load: Callable[[Any, Any], Any],
    signature: Any,
    context: Any,
) -> Any:
    """Numba would first import all that it can compile, of which cached code needs nothing."""
    start_runtime(context)
    return load(signature, context)


def _replace(owner: Any, name: str, value: Any) -> None:
    """Raises if there is no such attribute, since Numba would never read a new one."""
    delattr(owner, name)
    setattr(owner, name, value)


@dataclass(frozen=True)
class _CheckedFiles:
    """A file for each signature, headed by a checksum of its content and of the sources."""

    stem: Path
    sources: bytes
    dumps: Callable[[Any], bytes]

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
        content = self.dumps((key, code))
        with suppress(OSError):  # A full disk costs a compilation next time, and nothing else.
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
