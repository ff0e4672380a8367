"""Writing results so that an interrupted run loses nothing and leaves nothing half-written."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from explicit_da_ros.errors import InputError

# Lists what we wrote into a result folder, so that `--overwrite` can never delete a user's own files.
RESULT_MARK = ".explicit-da"


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse an output path that is taken. Call this before long work, to fail early."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if path.is_dir():
        mark = path / RESULT_MARK
        ours = {RESULT_MARK, *mark.read_text().splitlines()} if mark.exists() else set()
        if foreign := next((name for name in _contents(path) if name not in ours), None):
            raise InputError(
                f"{path} is a folder with other files in it, such as {foreign}; choose a new name"
            )
    elif not path.is_file():
        raise InputError(f"{path} is a device or a pipe; name a file")
    if not overwrite:
        raise InputError(f"{path} already exists; choose a new name or pass --overwrite")


def _contents(folder: Path) -> Iterator[str]:
    return (entry.relative_to(folder).as_posix() for entry in folder.rglob("*"))


@contextmanager
def staged(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a free path with the same name to write a file or folder to; move it to `path` on success."""
    path = path.resolve()
    check_free(path, overwrite)
    was_empty = path.is_dir() and not any(path.iterdir())
    path.parent.mkdir(parents=True, exist_ok=True)
    # Beside the target, because a rename is atomic only within one file system.
    scratch = Path(tempfile.mkdtemp(prefix=f".{path.name}.", suffix=".partial", dir=path.parent))
    draft = scratch / path.name
    try:
        yield draft
        if draft.is_dir():
            (draft / RESULT_MARK).write_text("".join(f"{name}\n" for name in sorted(_contents(draft))))
    except BaseException:
        shutil.rmtree(scratch)
        raise
    try:
        if was_empty and draft.is_dir():
            _fill(path, draft)
        else:
            check_free(path, overwrite)
            _swap(path, draft)
    except (InputError, OSError) as error:
        raise InputError(f"{error}. The finished result is kept as {draft}") from error
    shutil.rmtree(scratch)


def _fill(folder: Path, draft: Path) -> None:
    """The folder itself stays: it may be a mount point, or somebody's working directory."""
    entries = list(draft.iterdir())
    if taken := [entry.name for entry in entries if (folder / entry.name).exists()]:
        raise InputError(f"{folder / taken[0]} has appeared in the meantime")
    for entry in entries:
        shutil.move(entry, folder / entry.name)


def _swap(path: Path, draft: Path) -> None:
    old = draft.with_name(f"{draft.name}.old")
    try:
        if path.is_dir() or (path.exists() and draft.is_dir()):
            path.rename(old)
        draft.replace(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
