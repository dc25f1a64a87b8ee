"""The figures of docs/images.md, from the MNI152 template in nilearn's wheel.

    python benchmarks/images.py nilearn/datasets/data dice|volume|photo

The mask is the clean image above a fifth of its maximum. The truth is each voxel's likeliest tissue
by the template's grey and white matter maps, with fluid as the remainder. Noise is Rician, as a
share of white matter's mean, in one draw. The gain rises evenly from 0.6 to 1.4 along the first
axis. The timed volume has 9% noise and the gain, and the photograph noise of 2 or 20 in 255.
Memory is the peak beyond the image.
"""

import sys
import tracemalloc
from pathlib import Path
from time import perf_counter

import nibabel
import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.datasets import load_sample_image
from sklearn.metrics import f1_score

from paperlib import FuzzyCMeans, segment

PARTS = {
    "Axial 90": np.s_[:, :, 90],
    "Axial 60": np.s_[:, :, 60],
    "Axial 120": np.s_[:, :, 120],
    "Axial 140": np.s_[:, :, 140],
    "Coronal 110": np.s_[:, 110],
    "Sagittal 70": np.s_[70],
    "Whole volume": np.s_[:],
}
FAULTS = [(0, 0), (0.09, 0), (0.15, 0), (0.03, 0.4)]  # noise, gain


def template(folder):
    """The T1 image, and each voxel's likeliest tissue: fluid, grey matter or white matter."""
    name = "mni_icbm152_{}_tal_nlin_sym_09a_converted.nii.gz"
    t1, grey, white = (
        nibabel.load(Path(folder, name.format(kind))).get_fdata(dtype="f4")
        for kind in ("t1", "gm", "wm")
    )
    grey, white = grey / grey.max(), white / white.max()
    return t1, np.argmax([1 - grey - white, grey, white], axis=0)


def spoil(clean, truth, noise, gain):
    mask = clean > clean.max() / 5
    sd = noise * clean[mask & (truth == 2)].mean()
    lit = (clean.T * np.linspace(1 - gain, 1 + gain, len(clean))).T
    real, imaginary = np.random.default_rng(0).normal(0, sd, (2, *clean.shape))
    return np.hypot(lit + real, imaginary), mask


def blurred_fcm(image, mask, width):
    pixels = gaussian_filter(image * mask, width)[mask] / gaussian_filter(1.0 * mask, width)[mask]
    fcm = FuzzyCMeans(3, random_state=0).fit(pixels[:: 1 + len(pixels) // 50_000, None])
    return fcm.cluster_centers_.ravel().argsort().argsort()[fcm.predict(pixels[:, None])]


def dice_table(t1, tissues):
    for name, part in PARTS.items():
        cells = []
        for noise, gain in FAULTS:
            image, mask = spoil(t1[part], tissues[part], noise, gain)
            found = [blurred_fcm(image, mask, width) for width in (0, 0.5, 0.75, 1, 1.5)]
            found.append(segment(image, 3, mask=mask, random_state=0).labels[mask])
            *blurs, ours = (f1_score(tissues[part][mask], f, average="macro") for f in found)
            cells.append(f"{blurs[0]:.2f}, {max(blurs):.2f}, **{ours:.2f}**")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def time_one(image, c, **options):
    segment(np.random.default_rng(0).random((200, 200)), 3)  # compiles
    start = perf_counter()
    passes = segment(image, c, random_state=0, **options).passes
    elapsed = perf_counter() - start
    tracemalloc.start()
    segment(image, c, random_state=0, **options)
    peak = tracemalloc.get_traced_memory()[1] / 1e9
    tracemalloc.stop()
    print(f"{elapsed:.1f} s, {peak:.1f} GB beyond the image, {passes} passes")


if __name__ == "__main__":
    folder, job = sys.argv[1:]
    if job == "dice":
        dice_table(*template(folder))
    elif job == "volume":
        scan, brain = spoil(*template(folder), 0.09, 0.4)
        time_one(scan, 3, mask=brain)
    else:
        photo = Image.fromarray(load_sample_image("china.jpg")).resize((4240, 2830))
        for sd in (2, 20):
            grain = sd * np.random.default_rng(0).standard_normal((2830, 4240, 3), "f4")
            time_one((photo + grain).clip(0, 255).astype(np.uint8), 6, channel_axis=-1)
