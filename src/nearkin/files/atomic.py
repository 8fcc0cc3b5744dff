"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


@contextmanager
def writing_to(place: PathLike, draft: Path | None = None) -> Iterator[None]:
    """Name `place` in an error, such as a full disk, that names no file or only the draft."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(place)) from None
        raise


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once the block ends without error."""
    if Path(path).exists() and not Path(path).is_file():
        with writing_to(path), Path(path).open("wb") as stream:  # a pipe or a device is written to, never replaced
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".nearkin-{os.urandom(6).hex()}.part")
    try:
        with writing_to(path, draft), draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
