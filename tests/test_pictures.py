"""Images' files, read at their full depth."""

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from paperlib import read_table
from paperlib.pictures import Picture, read_picture

DEEP = np.random.default_rng(0).integers(0, 2**16, (5, 7, 3), np.uint16)
SHALLOW = (DEEP >> 8).astype(np.uint8)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_every_kind_of_png_gives_the_same_pixels(tmp_path, mode):
    grey = np.uint8([[0, 255, 255 if mode == "1" else 51]])
    Image.fromarray(grey).convert(mode).save(tmp_path / "p.png")
    picture = read_picture(tmp_path / "p.png")
    assert picture.colours(picture.values).tolist() == [[[g, g, g] for g in grey[0]]]
    assert (picture.opacity == 255).all()


@pytest.mark.parametrize("mode", ["L", "P"])
def test_a_transparent_colour_is_hidden(tmp_path, mode):
    Image.fromarray(np.uint8([[0, 9]])).convert(mode).save(tmp_path / "p.png", transparency=0)
    assert read_picture(tmp_path / "p.png").opacity.tolist() == [[0, 255]]


def test_sixteen_bit_colour_is_whole(tmp_path):
    (tmp_path / "p.png").write_bytes(imagecodecs.png_encode(DEEP))
    tifffile.imwrite(tmp_path / "p.tif", DEEP, compression="lzw")
    planes = np.moveaxis(DEEP, -1, 0)
    tifffile.imwrite(tmp_path / "q.TIFF", planes, photometric="rgb", planarconfig="separate")
    tifffile.imwrite(tmp_path / "r.tif", planes, imagej=True, metadata={"axes": "CYX"})
    for name in ["p.png", "p.tif", "q.TIFF", "r.tif"]:
        np.testing.assert_array_equal(read_picture(tmp_path / name).values, DEEP)
    with pytest.raises(ValueError, match="but an image"):
        read_table(tmp_path / "p.tif")


def test_a_stack_is_a_volume_however_it_was_saved(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DEEP, photometric="minisblack")
    for page in DEEP:
        tifffile.imwrite(tmp_path / "b.tif", page, append=True)
    for name in ["a.tif", "b.tif"]:
        np.testing.assert_array_equal(read_picture(tmp_path / name).values, DEEP[..., None])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_turned_as_pillow_turns_them(tmp_path, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    Image.fromarray(SHALLOW).save(path := tmp_path / "p.jpg", exif=exif)
    with Image.open(path) as stored:
        np.testing.assert_array_equal(read_picture(path).values, ImageOps.exif_transpose(stored))


@pytest.mark.parametrize("name", ["p.png", "p.jpg"])
@pytest.mark.parametrize("exif", [b"Exif\0\0broken tag", b"Exif\0\0II*\0\xff\xff\xff\x7f"])
def test_a_broken_tag_is_ignored(tmp_path, name, exif):
    Image.fromarray(SHALLOW).save(tmp_path / name, exif=exif)
    assert read_picture(tmp_path / name).values.shape == (5, 7, 3)


def test_a_hot_pixel_does_not_flatten_the_view():
    grey = np.repeat(np.uint16([100, 300]), 5000).reshape(100, 100, 1)
    grey[0, 0] = 65535
    assert Picture.of(grey).colours(grey)[[1, -1], 0, 0].tolist() == [0, 255]


def test_a_volume_s_results_lie_where_it_does(tmp_path):
    volume, affine = np.where(DEEP > 9000, DEEP / 7, np.nan), np.diag([2.0, -3, 4, 1])
    nibabel.save(nibabel.Nifti1Image(volume, affine), tmp_path / "v.nii")
    picture = read_picture(tmp_path / "v.nii")
    np.testing.assert_array_equal(picture.opacity > 0, DEEP > 9000)
    (tmp_path / "w.nii.gz").write_bytes(picture.encode(SHALLOW))
    written = nibabel.load(tmp_path / "w.nii.gz")
    np.testing.assert_array_equal(written.get_fdata(), SHALLOW)
    np.testing.assert_array_equal(written.affine, affine)


@pytest.mark.parametrize("name", ["p.png", "p.jpg", "p.tif", "p.nii", "p.nii.gz"])
def test_what_is_no_image_is_refused(tmp_path, name):
    (tmp_path / name).write_text("no picture")
    with pytest.raises(ValueError, match=f"{name} is not a readable image"):
        read_picture(tmp_path / name)
