"""`paperlib cluster`, on files whose groups are known by construction."""

import re
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from paperlib import FuzzyCMeans, TableFeatures
from paperlib.course.cli import main
from paperlib.course.report.options import Options
from paperlib.course.report.words import amount
from paperlib.features import prepare
from paperlib.pictures import read_picture

GROUP = np.repeat([1, 2, 3], [60, 45, 30])


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def people(seed=0):
    rng = np.random.default_rng(seed)
    height, pay = rng.normal([150 + 15 * GROUP, 3e4 + 2e4 * (GROUP == 2)], [[1.5], [2e3]])
    names = [f"p{j}" for j in range(len(GROUP))]
    return pd.DataFrame({"who": names, "height": height.round(1), "pay": pay.round(2)})


def report(name, *options):
    assert main(["cluster", name, *options]) == 0
    return Path(f"reports/{name.split('.')[0]}_report.html").read_text("utf-8")


def test_a_report_speaks_in_the_file_s_terms():
    table = people()
    table.loc[5, "pay"] = 3e15
    table["height"] = [f"{h} cm".replace(".", ",") for h in table["height"]]
    table.to_csv("mine.csv", sep=";", decimal=",", index=False)
    first_screen, rest = report("mine.csv").split("<h2>", 1)
    assert "The 135 rows fall into 3 groups" in first_screen and "who (text)" in first_screen
    assert re.search(r"lowest height: mostly 16\d.* cm to 16\d.* cm", first_screen)
    assert "1 row far from all the rest" in first_screen and "<td>p5</td>" in rest
    assert not re.search(r'<script|<pre|(src|href)="(?!data:)', first_screen + rest)
    written = pd.read_csv("reports/mine_clusters.csv", sep=";", decimal=",")
    pd.testing.assert_frame_equal(written[[*table]], table)
    assert written["cluster"].drop(5).tolist() == np.delete(GROUP, 5).tolist()
    assert np.flatnonzero(written["outlier"]).tolist() == [5]


def test_noise_has_no_groups_but_is_offered_a_cut():
    pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=[*"abc"]).to_csv("n.csv")
    page = report("n.csv")
    assert "No separate groups" in page and "Part 2" in page and "Group 1" not in page
    written = pd.read_csv("reports/n_clusters.csv")
    assert set(written["cluster"]) == {1} and written["cut"].nunique() > 1


def test_later_rows_get_the_same_columns_and_scaling(capsys):
    people().to_csv("mine.csv", index=False)
    later = people(1).loc[GROUP == 3, ["pay", "height"]].assign(extra=7.5)
    later.iloc[0, 1] = 1950
    later.to_csv("later.tsv", sep="\t", index=False)
    assert "The rows of later.tsv" in report("mine.csv", "--apply", "later.tsv")
    written = pd.read_csv("reports/later_clusters.csv", sep="\t")
    assert set(written["cluster"][1:]) == {3} and written["outlier"].tolist() == [1] + [0] * 29
    later.drop(columns="pay").to_csv("later.tsv", index=False)
    assert main(["cluster", "mine.csv", "--apply", "later.tsv"]) == 1
    assert "later.tsv: unknown column 'pay'" in capsys.readouterr().err


def test_time_courses_cluster_by_shape():
    rng, shapes = np.random.default_rng(0), np.array([[0, 1, 2, 3], [3, 2, 1, 0], [0, 3, 3, 0]])
    courses = rng.normal(shapes[GROUP - 1], 0.2) * rng.lognormal(size=(135, 1))
    courses += rng.normal(0, 50, (135, 1))
    courses[0] = 4
    table = pd.DataFrame(courses, people()["who"].rename("gene"), [0, 2, 8, 24])
    table.to_csv("genes.csv")
    assert "highest at 24" in report("genes.csv", "--scaling", "rows")
    written = pd.read_csv("reports/genes_clusters.csv")
    assert written["cluster"][1:].tolist() == GROUP[1:].tolist()
    assert written["gaps"][0] == "not clustered: flat"


def test_text_stays_text():
    odd = r"<script>$\x$ {{7*7}} 中"
    table = (
        people().rename(columns={"pay": odd}).assign(who="=1+1", kind=[f"<i>{k}" for k in GROUP])
    )
    table.assign(tag=table["kind"]).to_csv("a&b.csv", index=False)
    page = report("a&b.csv", "--categorical", "kind", "--label", "tag")
    assert "kind is &lt;i&gt;2" in page and "{{7*7}}" in page and "a&amp;b.csv" in page
    assert "<script" not in page and "<i>" not in page
    assert set(pd.read_csv("reports/a&b_clusters.csv")["who"]) == {"'=1+1"}


def test_a_failure_leaves_no_report_that_looks_current(capsys):
    people().to_csv("mine.csv", index=False)
    report("mine.csv")
    with open("mine.csv", "a") as file:
        file.write("Total,1,1\n")
    for _ in range(2):
        assert main(["cluster", "mine.csv"]) == 1
    assert "On the command line: --skip-rows=137" in capsys.readouterr().err
    names = ["mine_clusters.csv", "mine_report.html"]
    assert sorted(p.name for p in Path("reports").glob("[!.]*")) == [f"OUTDATED_{n}" for n in names]
    report("mine.csv", "--skip-rows=137")
    assert sorted(p.name for p in Path("reports").glob("[!.]*")) == names


def test_no_file_of_the_user_s_is_replaced(capsys):
    people().to_csv("mine.csv", index=False)
    report("mine.csv")
    before = (result := Path("reports/mine_clusters.csv")).read_bytes()
    assert main(["cluster", "mine.csv", "--apply", str(result), "--seed", "1"]) == 1
    assert result.read_bytes() == before
    result.write_text("my notes")
    assert main(["cluster", "mine.csv"]) == 1
    assert result.read_text() == "my notes" and "your own file" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["p.png", "p.tif", "p.nii.gz"])
def test_images_are_segmented_at_full_depth(name):
    truth = np.repeat([1, 2, 3], 20) * np.ones((40, 1), int)
    levels = np.array([0, 40, 160, 900])[truth, None]
    values = np.random.default_rng(0).normal(levels, 5, (40, 60, 3)).astype(np.uint16)
    values[3, 3] = 65535
    if name == "p.png":
        Path(name).write_bytes(imagecodecs.png_encode(values))
    elif name == "p.tif":
        tifffile.imwrite(name, values[..., 0])
    else:
        nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), name)
    assert "The image has 3 segments" in report(name)
    labels = read_picture(f"reports/p_labels{name[1:]}").values.reshape(40, 60, -1)
    assert (labels[..., 0] != truth).sum() <= 1
    second = read_picture(f"reports/p_membership_2{name[1:]}").values.reshape(40, 60, -1)
    assert second[20, 30, 0] / (65535 if name == "p.png" else 1) > 0.9


def test_the_transformer_by_hand():
    table = pd.DataFrame({"id": [1, 2, 3, 4], "x": [1.5, 1.5, 5.5, 5.5], "k": [1, 2, 1, 2]})
    fitted = clone(TableFeatures(categorical="k")).set_output(transform="pandas").fit(table)
    later = fitted.transform(pd.DataFrame({"k": [2.0, 9.0], "x": [3.5, 9.5]}))
    assert later.to_dict("list") == {"x": [0, 3], "k=1": [0, 0], "k=2": [1, 0]}
    with pytest.raises(ValueError, match="'x' must hold numbers"):
        fitted.transform(table.assign(x="tall"))


def test_a_pipeline_places_new_rows():
    pipeline = make_pipeline(TableFeatures(), FuzzyCMeans(3, random_state=0)).fit(people())
    later = people(1).assign(pay=lambda t: t["pay"].mask(t.index == 0))
    assert pipeline.predict(later).tolist() == pipeline[-1].labels_.tolist()


@pytest.mark.parametrize("wild", [1e4, 1e30, -1.797e308])
@pytest.mark.parametrize("scaling", ["standard", "range", "none"])
def test_a_wild_value_does_not_set_the_scale(wild, scaling):
    table = people()
    clean = prepare(table[1:], "height", scaling=scaling).X
    table.loc[0, "height"] = wild
    np.testing.assert_allclose(prepare(table, "height", scaling=scaling).X[1:], clean, atol=1e-9)


def test_names_in_one_string_are_not_letters():
    options = Options.of({"columns": "len, wid", "text": "room", "missing": -999, "header": False})
    assert options.columns == ["len", "wid"]
    assert [options.reading[name] for name in ["text", "missing"]] == [["room"], ["-999"]]
    assert prepare(people(), "height, pay").columns == ["height", "pay"]


@pytest.mark.parametrize(
    ("arguments", "text"),
    [((12345.6, "$"), "$12,346"), ((0.012345, "%"), "0.0123%"), ((51.50741, "", 0.02), "51.5074")],
)
def test_amounts(arguments, text):
    assert amount(*arguments) == text


def test_a_noisy_blank_has_no_segments():
    tifffile.imwrite("p.tif", np.random.default_rng(0).normal(size=(45, 45)).astype(np.float32))
    assert "no distinct segments" in report("p.tif")


def test_too_many_parts_do_not_deny_the_groups():
    people().to_csv("mine.csv", index=False)
    page = report("mine.csv", "--n-clusters", "7")
    assert "cut into 7 parts" in page and "No separate groups" not in page
    assert pd.read_csv("reports/mine_clusters.csv")["cluster"].nunique() == 7


def test_the_ripples_of_a_jpeg_are_no_segments():
    Image.fromarray(np.tile(np.repeat(np.uint8([60, 120, 180]), 20), (30, 1))).save("p.jpg")
    assert "The image has 3 segments" in report("p.jpg")


@pytest.mark.parametrize("quality", [50, 90])
def test_the_coloured_fringes_of_a_jpeg_are_no_segments(quality):
    down, across = np.indices((40, 60))
    truth = (across > 27) + 2 * (down > 16)
    colours = np.uint8([[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 0]])
    Image.fromarray(colours[truth]).save("p.jpg", quality=quality)
    assert "The image has 4 segments" in report("p.jpg")
    labels = np.asarray(Image.open("reports/p_labels.png"))
    assert pd.crosstab(truth.ravel(), labels.ravel()).max(axis=1).sum() > 0.98 * truth.size


@pytest.mark.parametrize(("between", "segments"), [(150, 2), (0, 3)])
def test_a_softened_edge_is_no_segment_but_an_outline_is(between, segments):
    row = np.repeat(np.uint8([100, between, 200, between, 100]), [15, 1, 15, 1, 15])
    Image.fromarray(np.tile(row, (40, 1))).save("p.png")
    assert f"The image has {segments} segments" in report("p.png")
