"""The data folder and the SQLite files in it."""

import os
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from traces.store.backend import FILE_NAME

_SUFFIXES = ("", "-wal", "-shm")
_REMOVED = f"{FILE_NAME}.removed"

_opened: dict[Path, int | None] = {}  # the `identity` of each store when this process last opened it


def create(folder: Path) -> None:
    """Make the store's file, unless it is there. If the one that this process knew has gone, leave a mark."""
    known = _opened.get(folder)  # First, since another thread may be making the file too.
    if (found := identity(folder)) is None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that already holds the user's own files keeps its mode, and stays visible to git.
        if all(name.startswith((FILE_NAME, ".gitignore")) for name in os.listdir(folder)):
            folder.chmod(0o700)
            (folder / ".gitignore").write_bytes(b"*\n")
        (folder / FILE_NAME).touch(mode=0o600)
    _opened[folder] = identity(folder)
    if known not in (None, found) and not set_aside_files(folder):
        with suppress(OSError):  # What took its place may be read-only.
            (folder / _REMOVED).touch(mode=0o600)


def lock(folder: Path) -> AbstractContextManager[object]:
    """Held while the files are set up or moved."""
    from filelock import FileLock  # Slow to import, and most starts find the store ready.

    return FileLock(folder / f"{FILE_NAME}.lock", timeout=20)


def identity(folder: Path) -> int | None:
    """Changes when the file is deleted or replaced under an open connection."""
    try:
        return os.stat(os.path.join(folder, FILE_NAME)).st_ino
    except OSError:
        return None


def removed_at(folder: Path) -> float | None:
    """When a running process found that the store had been deleted or replaced."""
    try:
        return (folder / _REMOVED).stat().st_mtime
    except OSError:
        return None


def forget_removal(folder: Path) -> None:
    (folder / _REMOVED).unlink(missing_ok=True)


def size_on_disk(folder: Path) -> int:
    return sum(
        path.stat().st_size for suffix in _SUFFIXES if (path := folder / (FILE_NAME + suffix)).exists()
    )


def set_aside(folder: Path, damaged: int | None) -> None:
    """Rename a damaged store, unless another process already has."""
    with lock(folder):
        if identity(folder) == damaged:
            name = f"{FILE_NAME}.damaged-{time.time_ns()}"
            for suffix in reversed(_SUFFIXES):
                if (path := folder / (FILE_NAME + suffix)).exists():
                    path.rename(folder / (name + suffix))


def set_aside_files(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{FILE_NAME}.damaged-*[0-9]"))


def delete_set_aside(folder: Path) -> None:
    for path in folder.glob(f"{FILE_NAME}.damaged-*"):
        path.unlink(missing_ok=True)
