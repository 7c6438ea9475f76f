"""A user's own method, named in text as `module:factory` or `path/file.py:factory`."""

import sys
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

from skewsvm.errors import InputError


def call_factory(text: str) -> tuple[Any, Any]:
    """The classifier, and its search space if the factory returns the pair.

    Modules are looked for in the working folder too, as `python -m` would.
    """
    source, _, name = text.rpartition(":")
    is_file = source.endswith(".py")
    folder = str(Path(source).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:  # It stays, so that worker processes can import the module too.
        sys.path.append(folder)
    try:
        module = import_module(Path(source).stem if is_file else source)
        if is_file and Path(module.__file__ or "").resolve() != Path(source).resolve():
            raise ImportError(f"another module is already named {module.__name__!r}")
        factory = attrgetter(name)(module)
        is_instance = hasattr(factory, "fit") and not isinstance(factory, type)
        made = factory if is_instance else factory()
    except Exception as error:
        raise InputError(
            f"Cannot make the method {text!r}: {type(error).__name__}: {error}. Write it as "
            "module:function, where the function takes no arguments and returns a classifier."
        ) from None
    return made if isinstance(made, tuple) and len(made) == 2 else (made, None)
