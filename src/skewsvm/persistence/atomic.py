"""Writing a file so that it is either complete or not there, and the old one is never harmed."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from skewsvm.errors import InputError


@contextmanager
def atomic_writer(path: str | Path) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends without an error."""
    if Path(path).exists() and not Path(path).is_file():
        with Path(path).open("wb") as device:  # A pipe or a device must not be replaced.
            yield device
        return
    target = Path(path).resolve()
    draft = _draft_of(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        draft.unlink(missing_ok=True)


def _draft_of(target: Path) -> Path:
    return target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.tmp")


def write_atomically(path: str | Path, content: str | bytes) -> None:
    """Write a whole file; text is written as UTF-8."""
    with atomic_writer(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def prepare_folder(folder: str | Path) -> None:
    """Make the folder if need be, and refuse it before any work if it cannot take a file."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        # Not `tempfile`: on Windows it takes denied access for a name in use, and tries again.
        probe = _draft_of(Path(folder, "probe"))
        probe.open("xb").close()
        probe.unlink()
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"Cannot write in the folder {folder}: {reason}.") from None


def prepare_file(path: str | Path) -> None:
    """Refuse, before any work, a path that cannot be written."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file to write.")
    if path.is_file() or not path.exists():
        prepare_folder(path.parent)
