"""Reading a user's picture as a viewer shows it, and writing its segments."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from paperlib.checks import whole_number
from paperlib.files import write_atomically

Bytes = NDArray[np.uint8]
MAX_PIXELS = 64_000_000


def read_picture(path: str | os.PathLike[str]) -> tuple[Bytes, Bytes]:
    """A PNG or JPEG, upright: its colours (height × width × 3) and its opacity, from 0 to 255.

    A 16-bit grey picture is stretched from its darkest value to its brightest.
    """
    file = Path(path).expanduser()
    try:
        with Image.open(file, formats=["PNG", "JPEG"]) as stored:
            whole_number("width × height", stored.width * stored.height, 1, MAX_PIXELS)
            picture = ImageOps.exif_transpose(stored)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"{file.name} is not a readable PNG or JPEG: {error}") from None
    if picture.mode.startswith("I"):  # Pillow's own conversion would clip at 255
        grey = np.asarray(picture, np.float32)
        opacity = np.uint8(255) * (grey != picture.info.get("transparency", -1))
        grey = np.rint(255 * (grey - grey.min()) / max(np.ptp(grey), 1))
        return np.dstack([grey.astype(np.uint8)] * 3), opacity
    pixels = np.asarray(picture.convert("RGBA"))
    return pixels[..., :3], pixels[..., 3]


def write_segments(
    path: str | os.PathLike[str], labels: NDArray[Any], centers: NDArray[Any], opacity: Bytes
) -> Bytes:
    """Save a PNG in which each pixel has its centre's colour, and return its RGBA values."""
    palette = np.rint(centers).clip(0, 255).astype(np.uint8)
    painted = np.dstack([palette[labels], opacity])
    png = io.BytesIO()
    Image.fromarray(painted).save(png, "PNG", compress_level=3)
    write_atomically(path, png.getvalue())
    return painted
