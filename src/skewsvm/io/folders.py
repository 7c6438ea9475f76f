"""Which files a folder or a glob stands for, in which order, and what their paths say."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import reduce
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from skewsvm.errors import InputError

_WILDCARD = re.compile(r"[*?\[]")
# A partition such as _day=1 is data, whatever it starts with.
_NOT_DATA = re.compile(r"\..*|_[^=]*|~\$.*|.*(\.crc|_\$folder\$)|(?i:thumbs\.db|desktop\.ini)")
_PARTITION = re.compile(r"([^=]+)=(.*)")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"

Pattern = tuple[str, ...]  # one part for each level of a path; a folder that matches is taken whole


@dataclass(frozen=True)
class Folder:
    """The files under `root` that match `pattern`."""

    root: Path
    pattern: Pattern = ()

    @classmethod
    def of(cls, given: str | Path) -> "Folder | None":
        """None for a single file. A name that exists is never a glob, whatever it holds."""
        path = Path(given).expanduser()
        if str(given) in ("-", "") or (os.path.lexists(path) and not path.is_dir()):
            return None
        root = next((folder for folder in (path, *path.parents) if folder.is_dir()), path)
        pattern = path.parts[len(root.parts) :]
        if root.is_dir() and (not pattern or any(map(_WILDCARD.search, pattern))):
            return cls(_absolute(root), pattern)
        return None

    @property
    def name(self) -> str:
        return "/".join([self.root.name, *self.pattern])

    def name_of(self, file: Path) -> str:
        return file.relative_to(self.root.parent).as_posix()

    def files(self) -> list[Path]:
        """In natural order, level by level. A file that links lead to twice counts once."""
        files = list(self._walk(self.root, {self.pattern}, {self.root.resolve()}))
        if not files:
            problem = "No file matches {}." if self.pattern else "The folder {} holds no data."
            raise InputError(
                f"{problem.format(self.name)} Names that start with . or _ are passed over."
            )
        return files

    def would_read(self, path: Path) -> bool:
        """Whether a file at this path, which need not exist yet, is among `files`."""
        places = (_absolute(path), self.root), (path.resolve(), self.root.resolve())
        return any(
            () in reduce(_after, file.relative_to(root).parts, {self.pattern})
            for file, root in places
            if root in file.parents
        )

    def partitions(self, file: Path) -> dict[str, str]:
        """From folders named column=value: those inside the root, and those that end its path."""
        above = list(takewhile(_PARTITION.fullmatch, reversed(self.root.parts)))
        found = map(_PARTITION.fullmatch, [*above[::-1], *file.relative_to(self.root).parts[:-1]])
        return {unquote(m[1]): "" if m[2] == _NO_VALUE else unquote(m[2]) for m in found if m}

    def _walk(self, folder: Path, patterns: set[Pattern], seen: set[Path]) -> Iterator[Path]:
        if (folder / "_delta_log").is_dir():
            raise InputError(
                f"{self.name_of(folder)} is a Delta table, whose files may hold deleted or "
                "replaced rows. Export its current rows as plain Parquet."
            )
        for path in sorted(folder.iterdir(), key=_natural_key):
            rest = _after(patterns, path.name)
            if (rest if path.is_dir() else () in rest) and path.resolve() not in seen:
                seen.add(path.resolve())
                yield from self._walk(path, rest, seen) if path.is_dir() else [path]


def _absolute(path: Path) -> Path:
    """Links are not followed, so that a folder keeps the name that the user knows."""
    return Path(os.path.normpath(path.absolute()))


def _after(patterns: set[Pattern], name: str) -> set[Pattern]:
    """What the rest of a path must match, once its next level is `name`."""
    rests: set[Pattern] = set()
    for pattern in () if _NOT_DATA.fullmatch(name) else patterns:
        if pattern[:1] == ("**",):
            rests |= {pattern, *_after({pattern[1:]}, name)}
        elif not pattern or fnmatch(name, pattern[0]):
            rests.add(pattern[1:])
    return rests


def _natural_key(path: Path) -> tuple[list[str | int], str]:
    pieces = re.split(r"(\d+)", path.name.casefold())
    return [int(piece) if j % 2 else piece for j, piece in enumerate(pieces)], path.name
