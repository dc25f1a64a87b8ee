"""`segment` on phantoms whose truth is known by construction."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from paperlib import FuzzyCMeans, KernelFuzzyCMeans, segment
from paperlib.clustering.neighbours import blend, vote

GREYS = np.array([60.0, 120.0, 180.0])
COLOURS = np.array([[150.0, 30, 30], [40, 170, 50], [90, 90, 200]])


def phantom(shape=(90, 80)):
    """Two balls on a background, the brightest touching the darkest; and the coordinates."""
    x = np.array(np.meshgrid(*[np.linspace(-1, 1, n) for n in shape], indexing="ij"))
    return 1 * (((x + 0.4) ** 2).sum(axis=0) < 0.3) + 2 * (((x - 0.4) ** 2).sum(axis=0) < 0.25), x


def noisy(image, sd):
    return image + sd * np.random.default_rng(0).normal(size=image.shape)


def right(image, truth, **options):
    return (segment(image, truth.max() + 1, random_state=0, **options).labels == truth).mean()


TRUTH, XY = phantom()
CLEAN = GREYS[TRUTH]


@pytest.mark.parametrize("shape", [(90, 80), (30, 32, 28), (1, 90, 80), (200, 150)])
@pytest.mark.parametrize("levels", [GREYS, COLOURS], ids=["grey", "colour"])
def test_noise_and_gain_are_measured_and_removed(shape, levels):
    truth, x = (TRUTH[None], XY[:, None]) if shape[0] == 1 else phantom(shape)
    gain = np.exp(0.3 * x[0] - 0.2 * x[1] ** 2)
    image = noisy((levels[truth].T * gain.T).T, 15)
    found = segment(image, 3, channel_axis=-1 if levels.ndim == 2 else None, random_state=0)
    assert (found.labels == truth).mean() > 0.995
    assert np.log(found.gain / gain).std() < 0.03
    level = np.exp(np.log(gain).mean())
    assert np.allclose(found.centers / level, levels.reshape(3, -1), atol=10)
    assert found.noise == pytest.approx(15 * np.sqrt(levels[0].size), rel=0.2)
    assert np.allclose(found.membership.sum(axis=-1), 1, atol=1e-5)


def test_it_beats_any_blur_before_fcm():
    image = noisy(CLEAN, 35)

    def blurred(width):
        pixels = ndimage.gaussian_filter(image, width).reshape(-1, 1)
        fcm = FuzzyCMeans(3, init=GREYS[:, None]).fit(pixels)
        return (fcm.labels_ == TRUTH.ravel()).mean()

    assert right(image, TRUTH) > max(map(blurred, [0, 0.7, 1, 1.5, 2]))


def test_each_remedy_can_be_turned_off():
    image = noisy(CLEAN * (1 + 0.6 * XY[0]), 25)
    assert right(image, TRUTH) > 0.98
    assert right(image, TRUTH, estimator=KernelFuzzyCMeans(m=1.5)) > 0.98
    assert right(image, TRUTH, lighting=False) < 0.9
    assert right(image, TRUTH, neighbors=False) < 0.9


def test_a_strong_gain_is_found_among_blended_tissues():
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=TRUTH.shape), 2)
    gain = 1 + 0.5 * XY[0]  # it spreads the values more evenly than they were, as in a brain
    found = segment((160 + 35 * field / field.std()) * gain, 3, random_state=0)
    assert np.log(found.gain / gain).std() < 0.3 * np.log(gain).std()


def test_what_is_not_broken_is_left_alone():
    found = segment(noisy(CLEAN, 1), 3, random_state=0)
    assert found.passes == 0 and (found.gain == 1).all() and (found.labels == TRUTH).all()
    assert (segment(noisy(CLEAN, 20), 3, random_state=0).gain == 1).all()
    ramp = np.tile(np.arange(90.0), (60, 1))
    assert right(ramp + 20, ramp.astype(int) // 30) > 0.95  # the slope is the subject
    confetti = np.random.default_rng(1).integers(3, size=(50, 50))
    assert right(noisy(GREYS[confetti], 2), confetti) > 0.995  # rough, but not noisy


def test_specks_get_no_segment():
    rng, image = np.random.default_rng(1), noisy(CLEAN, 8)
    hit = rng.random(image.shape) < 0.05
    assert right(np.where(hit, rng.choice([0, 255], image.shape), image), TRUTH) > 0.99
    for hot in (65535, -1e30):
        image[5, 5] = hot
        assert right(image, TRUTH) > 0.999


def test_small_and_thin_objects_are_found():
    truth = np.zeros((200, 200), int)
    truth[50:60, 50:60] = 1
    assert right(noisy(100 + 50.0 * truth, 15), truth) > 0.9995
    page = np.ones((150, 150), int)
    page[10::25, 10:90] = 0
    assert right(noisy((60 + 140 * page) * np.linspace(0.3, 1.1, 150), 3), page) == 1
    large = np.zeros((500, 500), int)
    large[250:], large[7, 7], large[9, :20] = 1, 2, 3
    assert right(np.array([0, 10, 11, 5000])[large], large) == 1


def test_padding_does_not_hide_the_noise():
    padded = np.pad(noisy(CLEAN + 100, 25), 40)
    assert right(padded, np.pad(TRUTH + 1, 40)) > 0.99


def test_nothing_outside_the_mask_matters():
    image, mask = noisy(CLEAN * (1 + 0.3 * XY[0]), 20), (XY**2).sum(axis=0) < 1
    found = segment(image, 3, mask=mask, random_state=0)
    assert (found.labels == TRUTH)[mask].mean() > 0.99 and (found.labels[~mask] == -1).all()
    assert not found.membership[~mask].any() and (found.gain[~mask] == 1).all()
    holed = np.where(mask, image, np.nan)
    for same in (
        segment(holed, 3, mask=255 * mask.astype(np.uint8), random_state=0),
        segment(np.ma.masked_invalid(holed), 3, random_state=0),
    ):
        assert np.array_equal(same.membership, found.membership)


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a.astype(np.uint8),
        lambda a: (a - 128).astype(np.int8),
        lambda a: (257 * a).astype(">u2"),
        lambda a: a.astype(np.int64) + 10**12,
        lambda a: a.astype(np.float16),
        lambda a: np.asfortranarray(a * 1e-60, dtype=float),
        lambda a: a * 1e60 - 1e63,
        lambda a: a.tolist(),
    ],
)
def test_type_unit_and_origin_do_not_matter(convert):
    image = convert(noisy(CLEAN, 20).round().clip(0, 255))
    before = np.array(image)
    assert right(image, TRUTH) > 0.995
    assert np.array_equal(image, before)


def test_channels_may_be_on_any_axis():
    image = noisy(COLOURS[TRUTH], 30)
    last = segment(image, 3, channel_axis=2, random_state=0)
    first = segment(np.moveaxis(image, 2, 0), 3, channel_axis=0, random_state=0)
    assert np.array_equal(first.membership, last.membership)
    assert right(TRUTH > 0, 1 * (TRUTH > 0)) == 1


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=3, max_side=4), elements=st.integers(0, 5))
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_tiny_images_and_flat_colours(image):
    values, ranks = np.unique(image, return_inverse=True)
    found = segment(image, len(values), random_state=0)
    assert np.array_equal(found.labels, ranks) and np.allclose(found.centers.ravel(), values)
    fewer = segment(image, max(1, len(values) - 1), random_state=0)
    assert np.allclose(fewer.membership.sum(axis=-1), 1, atol=1e-5)


def test_blending_and_voting_by_hand():
    planes = np.random.default_rng(0).random((1, 5, 6, 7), np.float32)
    expected = ndimage.uniform_filter(planes[0], 3, mode="nearest")
    blend(planes, np.ones((5, 6, 7), bool))
    assert np.allclose(planes[0], expected, atol=1e-6)
    step = np.float32([[[0, 3]]])
    blend(step, np.ones((1, 2), bool), reach=3)
    assert np.allclose(step, [1 / np.e, 3 - 1 / np.e])
    U = np.float32([[[1, 0.4, 1]], [[0, 0.6, 0]]])  # 0.4·0.8² against 0.6·0.2²
    vote(U, np.ones((1, 3), bool))
    assert np.allclose(U[0], [1, 0.256 / 0.28, 1])


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.where(TRUTH == 1, np.nan, CLEAN), {}, r"NaN or infinite at \(\d+, \d+\)"),
        (COLOURS[TRUTH], {}, "pass channel_axis=-1"),
        (CLEAN, {"channel_axis": -1}, "2 or 3 axes"),
        (CLEAN.ravel(), {}, "2 or 3 axes"),
        (COLOURS[TRUTH], {"channel_axis": 3}, "channel_axis"),
        (CLEAN + 0j, {}, "real numbers"),
        ("photo.jpg", {}, "real numbers"),
        (CLEAN, {"mask": TRUTH.T}, "mask must have shape"),
        (CLEAN, {"mask": TRUTH / 3}, "true and false"),
        (CLEAN, {"mask": TRUTH > 5}, "empty"),
        (np.zeros((0, 5)), {}, "empty"),
        (np.ones((9, 9)), {}, "1 distinct values"),
        (CLEAN, {"estimator": "kernel"}, "fuzzy clusterer"),
        (CLEAN, {"lighting": "no"}, "True or False"),
        (np.broadcast_to(0, (10**5, 10**5)), {}, "over the limit"),
    ],
)
def test_bad_input_is_named(image, options, message):
    with pytest.raises(ValueError, match=message):
        segment(image, 3, **options)
