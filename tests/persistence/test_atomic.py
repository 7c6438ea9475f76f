import errno
import os

import pytest

from skewsvm.errors import InputError
from skewsvm.persistence.atomic import atomic_writer, prepare_file, prepare_folder, write_atomically


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "file").write_text("old")
    return tmp_path / "file"


def test_a_full_disk_leaves_the_earlier_file_and_no_other(earlier, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space") as caught:
        write_atomically(earlier, "new")
    assert caught.value.filename == str(earlier)
    assert [path.read_text() for path in earlier.parent.iterdir()] == ["old"]


def test_an_interruption_does_the_same(earlier):
    with pytest.raises(KeyboardInterrupt), atomic_writer(earlier) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in earlier.parent.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_a_link_and_the_permissions_survive(earlier):
    earlier.chmod(0o600)
    link = earlier.with_name("link")
    link.symlink_to(earlier)
    write_atomically(link, "é")
    assert link.is_symlink()
    assert (earlier.read_bytes(), earlier.stat().st_mode & 0o777) == ("é".encode(), 0o600)


def test_places_that_cannot_be_written_are_refused(earlier):
    with pytest.raises(InputError, match="it is a file"):
        prepare_folder(earlier)
    with pytest.raises(InputError, match="Cannot write in the folder"):
        prepare_file(earlier / "below" / "model.skew")
    with pytest.raises(InputError, match="is a folder"):
        prepare_file(earlier.parent)


def test_a_folder_is_probed_once_and_left_empty(tmp_path, monkeypatch):
    prepare_folder(tmp_path)
    assert not list(tmp_path.iterdir())
    attempts = []

    def deny(path, *_, **__):
        attempts.append(path)
        raise PermissionError(errno.EACCES, "Access is denied")

    with monkeypatch.context() as patch:
        patch.setattr(type(tmp_path), "open", deny)
        with pytest.raises(InputError, match="Access is denied"):
            prepare_folder(tmp_path)
    assert len(attempts) == 1
