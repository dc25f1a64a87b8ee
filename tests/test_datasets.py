import numpy as np
import pytest

from paperlib import load_dataset
from paperlib.datasets import dataset_names

# Shape, sum of the features and class sizes in the UCI repository's own files.
UCI = {
    "iris": ((150, 4), 2078.2, [50, 50, 50]),
    "wine": ((178, 13), 159975.295999, [59, 71, 48]),
    "zoo": ((101, 16), 947.0, [4, 20, 13, 8, 10, 41, 5]),
    "balance_scale": ((625, 4), 7500.0, [49, 288, 288]),
    "user_knowledge": ((403, 5), 827.939, [102, 129, 122, 50]),
    "breast_cancer": ((699, 9), 19686.0, [458, 241]),
    "seeds": ((210, 7), 10137.3759, [70, 70, 70]),
    "fertility": ((100, 9), 348.89, [12, 88]),
}


@pytest.fixture
def own_set(tmp_path, monkeypatch):
    monkeypatch.setattr("paperlib.datasets.DATA", tmp_path)
    return tmp_path / "mine.csv"


@pytest.mark.parametrize("name", UCI)
def test_sets_agree_with_the_repository(name):
    shape, total, sizes = UCI[name]
    loaded = load_dataset(name)
    assert loaded.data.shape == shape
    assert loaded.data.dtype == np.float64 and loaded.data.flags.c_contiguous
    assert loaded.data.sum() == pytest.approx(total, abs=1e-7)
    assert np.bincount(loaded.target).tolist() == sizes
    assert (len(loaded.feature_names), len(loaded.target_names)) == (shape[1], len(sizes))


def test_the_scale_tips_by_its_moments():
    scale = load_dataset("balance_scale")
    a, b, c, d = scale.data.T
    assert scale.target_names == ["balanced", "left", "right"]
    assert np.array_equal(scale.target, (a * b > c * d) + 2 * (a * b < c * d))


def test_crescent_and_full_moon_geometry():
    sample = load_dataset("crescent_full_moon")
    crescent, moon = (sample.data[sample.target == k] for k in (0, 1))
    assert (len(crescent), len(moon)) == (750, 250)
    assert crescent[:, 1].max() <= 0
    for U in ((np.hypot(*moon.T) / 5) ** 2, ((np.hypot(*crescent.T) - 10) / 5) ** 2):
        assert U.max() <= 1 and U.mean() == pytest.approx(0.5, abs=0.06)


def test_half_kernel_geometry():
    sample = load_dataset("half_kernel")
    for k, r in enumerate([20, 35]):
        x, y = sample.data[sample.target == k].T
        assert len(x) == 500 and x.min() >= -22
        assert 2 < np.abs(np.hypot(x + 20, y / 0.6) - r).max() <= np.hypot(2, 2 / 0.6)


@pytest.mark.parametrize("name", ["half_kernel", "crescent_full_moon"])
def test_the_seed_picks_the_sample(name):
    assert np.array_equal(load_dataset(name).data, load_dataset(name, seed=0).data)
    assert not np.array_equal(load_dataset(name).data, load_dataset(name, seed=1).data)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"half_kernel, iris, .*'irs'"):
        load_dataset("irs")


def test_a_new_file_is_a_data_set_and_edits_are_seen(own_set):
    own_set.write_text("x,kind\n1,b\n,a\n2,b\n9,a\n")
    assert "mine" in dataset_names()
    assert load_dataset("mine").data.ravel().tolist() == [1, 2, 2, 9]
    assert load_dataset("mine").target.tolist() == [1, 0, 1, 0]
    own_set.write_text("x,kind\n5,b\n")
    assert load_dataset("mine").data.tolist() == [[5]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "mine.csv: No columns"),
        ("x,k\n", "no rows"),
        ("x,y,k\n1,2,a\n\n1,b\n", "row 4"),
        ("x,k\ninf,a\n", "row 2.*inf"),
        ("1,a\n2,b\n", "starts with"),
        ("x;k\n1;a\n", "starts with"),
        ("x,k\n1,a\noops,b\n", "row 3.*oops"),
        ("x,k\n1,2,a\n", "2 fields in line 2"),
        ("x,k\n,a\n", "'x' is empty"),
    ],
)
def test_an_untidy_file_is_refused(own_set, text, cause):
    own_set.write_text(text)
    with pytest.raises(ValueError, match=cause):
        load_dataset("mine")


def test_text_is_kept_as_typed_and_numbers_to_the_last_digit(own_set):
    own_set.write_text("x, kind\n0.30000000000000004,NA\n 2 ,007\n", encoding="utf-8-sig")
    load_dataset("mine").data[:] = 0
    loaded = load_dataset("mine")
    assert loaded.data.ravel().tolist() == [0.1 + 0.2, 2]
    assert (loaded.feature_names, loaded.target_names) == (["x"], ["007", "NA"])
