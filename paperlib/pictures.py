"""Reading a user's image or volume at its full depth, and writing others in its format."""

import gzip
import io
import os
import struct
import warnings
import zlib
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import imagecodecs
import nibabel
import numpy as np
import tifffile
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError
from numpy.typing import NDArray
from PIL import ExifTags, Image

from paperlib.checks import whole_number

Bytes = NDArray[np.uint8]
MAX_PIXELS = 64_000_000
MAX_CHANNELS = 256
ENDINGS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".nii", ".nii.gz")
_DAMAGE = (
    *(OSError, ValueError, SyntaxError, RuntimeError, EOFError, IndexError, struct.error),
    *(zlib.error, Image.DecompressionBombError, ImageFileError, HeaderDataError),
    tifffile.TiffFileError,
)


@dataclass(frozen=True, eq=False)
class Picture:
    """An image or a volume."""

    values: NDArray[Any]  # as stored, with the channels on a last axis
    opacity: Bytes  # from 0 to 255, and 0 too where a value is NaN or infinite
    ending: str = ".png"  # of the images that `encode` makes
    nifti: Any = None  # the NIfTI image, which places the voxels in space

    @classmethod
    def of(cls, values: NDArray[Any], has_alpha: bool = False, **source: Any) -> "Picture":
        """From an array with channels, of which the last may be the opacity."""
        if values.dtype.kind not in "biuf":
            raise ValueError(f"its values are {values.dtype}, not real numbers")
        opacity = np.full(values.shape[:-1], 255, np.uint8)
        if has_alpha:
            opaque = np.iinfo(values.dtype).max if values.dtype.kind in "iu" else 1
            opacity = np.ceil(values[..., -1].clip(0, opaque) / opaque * 255).astype(np.uint8)
            values = values[..., :-1]
        opacity[~np.isfinite(values).all(axis=-1)] = 0
        return cls(values, opacity, **source)

    def plane(self, array: NDArray[Any]) -> NDArray[Any]:
        """What is shown of an array with a value for each pixel: of a volume, its middle slice."""
        if self.nifti is not None:
            return np.rot90(array if self.opacity.ndim == 2 else array[:, :, array.shape[2] // 2])
        return array if self.opacity.ndim == 2 else array[len(array) // 2]

    def colours(self, values: NDArray[Any]) -> Bytes:
        """Values of this picture as a screen's red, green and blue.

        Unless it has 8 bits it is stretched, ignoring the darkest and brightest thousandths.
        """
        shown = values[..., np.minimum([0, 1, 2], values.shape[-1] - 1)]
        if self.values.dtype == np.uint8:
            return (
                shown if shown.dtype == np.uint8 else np.rint(shown).clip(0, 255).astype(np.uint8)
            )
        visible = self.values[self.opacity > 0][:, :3]
        low, high = np.quantile(visible[:: 1 + len(visible) // 10**6].astype(float), [0.001, 0.999])
        shown = (np.nan_to_num(shown).clip(low, high) - low) / (high - low or 1)
        return np.rint(255 * shown).astype(np.uint8)

    def painted(self, labels: NDArray[Any], centers: NDArray[Any]) -> Bytes:
        """The plane with each pixel in its centre's colour, and its own opacity."""
        return np.dstack([self.colours(centers)[self.plane(labels)], self.plane(self.opacity)])

    def encode(self, array: NDArray[Any]) -> bytes:
        """A file of one value for each pixel. In a PNG, fractions run from 0 to 65,535."""
        if self.nifti is not None:
            image = type(self.nifti)(array, self.nifti.affine, self.nifti.header, dtype=array.dtype)
            image.header["cal_min"] = image.header["cal_max"] = 0  # the original's display range
            return gzip.compress(image.to_bytes(), 1, mtime=0)
        if self.ending == ".tif":
            file = io.BytesIO()
            tifffile.imwrite(file, array, photometric="minisblack", compression="zlib")
            return file.getvalue()
        return to_png(
            np.rint(65535 * array).astype(np.uint16) if array.dtype.kind == "f" else array
        )


def to_png(pixels: NDArray[Any]) -> bytes:
    return bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), level=3))


def is_picture(path: Path) -> bool:
    return path.name.lower().endswith(ENDINGS)


def read_picture(path: str | os.PathLike[str]) -> Picture:
    """A PNG, JPEG, TIFF or NIfTI file, turned upright if a readable tag says how.

    Of a TIFF, the first series is read, and a stack is a volume. A NIfTI's fourth axis is channels.
    """
    file = Path(path).expanduser()
    name = file.name.lower()
    try:
        if name.endswith((".nii", ".nii.gz")):
            picture = _read_nifti(file)
        else:
            picture = _read_tiff(file) if name.endswith((".tif", ".tiff")) else _read_photo(file)
    except _DAMAGE as error:
        raise ValueError(f"{file.name} is not a readable image: {error}") from None
    if not picture.opacity.any():
        raise ValueError(f"{file.name} has no visible pixel")
    return picture


def _read_photo(file: Path) -> Picture:
    with (
        warnings.catch_warnings(action="ignore"),
        Image.open(file, formats=["PNG", "JPEG"]) as image,
    ):
        _check_size(image.size, 1)
        if image.format == "PNG":  # Pillow would cut 16-bit colour to 8 bits
            values = np.atleast_3d(imagecodecs.png_decode(file.read_bytes()))
        else:
            values = np.atleast_3d(np.asarray(image if image.mode == "L" else image.convert("RGB")))
        with suppress(*_DAMAGE):  # as a viewer does, show it as stored if its tags are broken
            values = _upright(values, image.getexif().get(ExifTags.Base.Orientation))
    return Picture.of(values, has_alpha=values.shape[-1] in (2, 4))


def _read_tiff(file: Path) -> Picture:
    with tifffile.TiffFile(file) as tiff:
        series = tiff.series[0]
        page = series.keyframe
        channels = [i for i, axis in enumerate(series.axes) if axis in "CS"]
        space = [size for i, size in enumerate(series.shape) if i not in channels]
        _check_size(space, series.size // prod(space))
        values = np.moveaxis(series.asarray(), channels, range(-len(channels), 0))
        values = values.reshape(*space, -1)
        same = [other for other in tiff.series[1:] if other.shape == series.shape]
        if same and len(space) == 2:  # a stack that was saved one page at a time
            _check_size([1 + len(same), *space], values.shape[-1])
            values = np.stack([values, *(s.asarray().reshape(values.shape) for s in same)])
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not tiff.is_imagej:
            values = np.asarray(page.colormap).T[values[..., 0]]
        if values.ndim == 3:
            values = _upright(values, page.tags.valueof("Orientation"))
        has_alpha = page.photometric in (0, 1, 2) and tuple(page.extrasamples) in ((1,), (2,))
    return Picture.of(values, has_alpha, ending=".tif")


def _read_nifti(file: Path) -> Picture:
    image: Any = nibabel.load(file)
    _check_size(image.shape[:3], prod(image.shape[3:]))
    values = np.asarray(image.dataobj).reshape(*image.shape[:3], -1)
    return Picture.of(values, ending=".nii.gz", nifti=image)


def _check_size(space: Any, channels: int) -> None:
    if len(space) not in (2, 3):
        raise ValueError(f"it must have 2 or 3 axes besides its channels, not {tuple(space)}")
    whole_number("pixels", prod(space), 1, MAX_PIXELS)
    whole_number("channels", channels, 1, MAX_CHANNELS)
    whole_number("pixels × channels", prod(space) * channels, 1, 4 * MAX_PIXELS)


def _upright(values: NDArray[Any], orientation: Any) -> NDArray[Any]:
    """Undo one of the eight orientations that EXIF and TIFF share."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    return values[::-1] if orientation in (3, 4, 7, 8) else values
