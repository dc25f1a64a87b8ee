import csv
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sklearn.datasets import make_circles

from paperlib.course.parameters import coerce
from paperlib.course.table_options import read_with_parameters
from paperlib.features import prepare, with_clusters
from paperlib.files import NOTEBOOKS
from paperlib.tables.columns import why_left_out

LESSON = NOTEBOOKS / "10_your_data.ipynb"


def distinct(n, among):
    return np.random.default_rng(0).choice(among, n, replace=False)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        *((name, [7, 7, 912], "named like an id") for name in ["ID", "userId", "id_a", "ZIP code"]),
        ("Invoice No.", [5, 900, 71], "named like an id"),
        *((name, [7, 7, 912], "") for name in ["lipid", "NO", "mass index", "mach number"]),
        ("x", [1, 2, 3], "a counter, like an id"),
        ("x", [1, 2, 4, 5, 6, 9, 10], "a counter, like an id"),
        ("x", 1000 + distinct(100, 100), "a counter, like an id"),
        ("x", distinct(200, 600), "a counter, like an id"),
        ("x", np.sort(distinct(1000, 50_000)), "a counter, like an id"),
        ("x", np.r_[distinct(99, 99), 9000 + distinct(99, 99), 5, np.nan], "a counter, like an id"),
        ("x", 20_000 + distinct(2000, 70_000), ""),
        ("x", np.sort(distinct(100, 70_000)), ""),
        ("x", 155 + distinct(12, 35), ""),
        ("x", np.arange(300) % 50, "a counter, like an id"),
        ("x", distinct(300, 300) % 50, ""),
        *((name, [7, 7, 912], "named like an id") for name in ["Sample Number", "plot_no"]),
        ("x", [4, 4, np.nan], "constant"),
        ("x", [np.nan, np.inf], "empty"),
        ("x", [1.5, 2, np.nan, np.nan, np.nan], "more than half gaps"),
        ("x", ["5%", "6%"], "text, such as '5%'"),
        ("Class", [0, 1, 1], "named like a label"),
    ],
)
def test_only_measurements_are_used(name, values, reason):
    assert why_left_out(pd.Series(values, name=name)) == reason


def test_chosen_columns_override_the_rules_or_are_refused_with_a_reason():
    table = pd.DataFrame({"id": [1, 2, 3], "k": 5, "y": [0.0, 4, 1], "t": [*"abc"]})
    assert prepare(table, ["id"]).columns == ["id"]
    assert prepare(table, scaling="range").X.ravel() * 12 == pytest.approx([-5, 7, -2])
    for options, cause in [
        ({"columns": ["y", "k"]}, r"'k' \(constant\)"),
        ({"columns": ["y"], "label": "y"}, "the label"),
        ({"label": "y"}, r"'id' \(named like an id\)"),
        ({"label": "idd"}, "Did you mean 'id'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            prepare(table, **options)
    with pytest.raises(ValueError, match="needs 3 rows"):
        prepare(table[:2])


def test_a_gap_is_filled_from_similar_rows():
    table = pd.DataFrame({"x": [0.5] * 20 + [9.5] * 7, "y": [1.0] * 20 + [8.0] * 6 + [np.nan]})
    features = prepare(table)
    assert features.X[-1] * features.scale + features.origin == pytest.approx([9.5, 8])


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.lists(st.tuples(*[st.sampled_from([-2.5, 0.25, 1e6, np.nan, np.inf])] * 3), max_size=9))
def test_every_row_comes_back_unchanged(rows):
    table = pd.DataFrame([[1.5] * 3, [2.5] * 3, [4.5] * 3, *rows], columns=["a", "b", "Cluster"])
    features = prepare(table, [*table])
    n = len(features.X)
    result = with_clusters(
        table, features, np.tile([0.1, 0.9], (n, 1)), ambiguous=np.zeros(n, bool)
    )
    pd.testing.assert_frame_equal(result[[*table]], table)
    gaps = (~np.isfinite(table)).sum(axis=1)
    assert result["new_cluster"].fillna(0).tolist() == [2 if k < 2 else 0 for k in gaps]
    assert (result["new_gaps"] != "").equals(gaps > 0) and np.isfinite(features.X).all()


@pytest.mark.parametrize(
    ("content", "last_row"),
    [
        ("a;b\n1;2\n3;4\nn.d., sorry;5\n", [np.nan, 5]),
        ("a;b\n1,234;2\n", [1234, 2]),
        ("a,b\n1,2\n3,4\n5,6\n7\n", [5, 6]),
    ],
)
def test_the_advice_in_an_error_can_be_pasted(tmp_path, content, last_row):
    (path := tmp_path / "t.csv").write_text(content, "utf-8")
    defaults = {"sep": "", "header": "", "decimal": "", "missing": [], "text": [], "skip_rows": []}
    with pytest.raises(ValueError, match="On the command line: -p") as error:
        read_with_parameters(path, **defaults)
    _, name, value, *_ = shlex.split(str(error.value).split("command line:")[1])
    table = read_with_parameters(path, **defaults | {name: coerce(name, value, defaults[name])})
    np.testing.assert_array_equal(table.iloc[-1], last_row)


def run(folder, name, *options):
    command = [sys.executable, "-m", "paperlib", "run", "10", "-p", "path", name, *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_report_on_an_untidy_table(tmp_path):
    rng, group = np.random.default_rng(0), np.repeat([0, 1, 2], [40, 30, 20])
    names = ["code", "ref", "cluster", r"$\oops$ <b>x</b>", "=y", "pay"]
    rows = [
        [f"{j:03}", str(1000 + j), ["=1+1", "<b>$a$", "NA"][k], *map(str, values)]
        for j, k in enumerate(group)
        for values in [rng.normal([10 * k, 10 * (k == 1), 5e4], [0.5, 0.5, 9e3]).round(2)]
    ]
    rows[1][1], rows[2][4], rows[3][3:] = "", "n.d.", ["?"] * 3
    content = "\n".join(map(";".join, [names, *rows]))
    (tmp_path / "mine.csv").write_text(content, "utf-8")
    done = run(tmp_path, "mine.csv", "-p", "label", "cluster", "-p", "missing", "n.d.")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "mine.csv").read_text("utf-8") == content

    with open(tmp_path / "build/mine_clusters.csv") as file:
        header, *written = csv.reader(file)
    assert header[3:7] == [names[3], "'=y", "pay", "new_cluster"]
    assert [row[:3] for row in written] == [[*r[:2], r[2].replace("=", "'=")] for r in rows]
    assert [row[6] for row in written] == [
        "" if j == 3 else str(k + 1) for j, k in enumerate(group)
    ]
    assert [row[-1].split(":")[0] for row in written[1:4]] == ["", "estimated", "not clustered"]
    centres = pd.read_csv(tmp_path / "build/tables/10_centres.csv", index_col=0)
    assert centres.pop("protocol").str.startswith("Changed parameters").all()
    assert centres.iloc[0].tolist() == pytest.approx([0, 10, 20], abs=1)
    page = (tmp_path / "build/10_your_data.html").read_text("utf-8")
    assert "a counter, like an id" in page and "<b>x" not in page and "<b>$a" not in page


def test_the_spectral_method_counts_rings(tmp_path):
    X, ring = make_circles(300, noise=0.04, factor=0.4, random_state=0)
    np.savetxt(tmp_path / "rings.txt", X)
    done = run(tmp_path, "rings.txt", "-p", "method", "spectral", "-p", "header", "false")
    assert done.returncode == 0, done.stderr
    found = pd.read_csv(tmp_path / "build/rings_clusters.csv")["cluster"]
    assert sorted(pd.crosstab(found, ring).to_numpy().ravel()) == [0, 0, 150, 150]


def test_a_picture_is_segmented_upright(tmp_path):
    stored = np.zeros((20, 30, 4), np.uint8)
    stored[:, :10], stored[:, 10:20], stored[:, 20:, 1] = (200, 0, 0, 255), (0, 0, 200, 255), 255
    stored[::2, :20, 1] = 2
    (exif := Image.Exif())[0x0112] = 6  # shown turned a quarter clockwise
    Image.fromarray(stored).save(tmp_path / "p.png", exif=exif)
    done = run(tmp_path, "p.png", "-p", "n_clusters", "2")
    assert done.returncode == 0, done.stderr
    result = np.asarray(Image.open(tmp_path / "build/p_segments.png"))
    assert result.shape == (30, 20, 4) and not result[20:, :, 3].any()
    assert (result[:10] == (200, 1, 0, 255)).all() and (result[10:20] == (0, 1, 200, 255)).all()


def test_a_run_never_replaces_its_input(tmp_path):
    (path := tmp_path / "build/tables/10_centres.csv").parent.mkdir(parents=True)
    path.write_text("x\n1\n5\n6\n")
    assert "could replace your file" in run(tmp_path, str(path)).stderr
    assert path.read_text("utf-8") == "x\n1\n5\n6\n"
