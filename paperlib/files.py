"""Where the notebooks and data are, and how to write a file without leaving half of one."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

# Beside the package in a checkout, and inside it once installed.
_PACKAGE = Path(__file__).parent
ROOT = _PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent
DATA = ROOT / "data"
NOTEBOOKS = ROOT / "notebooks"
RECORD = DATA / "results"


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace `path` with `content` (text as UTF-8, line ends untouched), creating its folder."""
    target = Path(os.path.realpath(Path(path).expanduser()))  # write through a symbolic link
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
        os.replace(temporary, target)
    except OSError as error:
        message = f"Cannot write {target.name} in the folder {target.parent}: {error.strerror}"
        raise OSError(error.errno, message) from error
    finally:
        with suppress(OSError):
            temporary.unlink()
