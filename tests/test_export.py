import csv
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from paperlib.export import to_latex, write_table
from paperlib.files import write_atomically


def saved(frame, folder, **options):
    write_table(frame, folder / "t.csv", **options)
    with open(folder / "t.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def nested():
    columns = pd.MultiIndex.from_product([["=A", "B"], ["mean", "sd"]], names=["set", None])
    index = pd.MultiIndex.from_product([["F1"], ["@x", "y"]], names=["f", "+by"])
    return pd.DataFrame(np.arange(8).reshape(2, 4), index, columns)


def test_atomic_writing_makes_folders_and_an_ordinary_file(tmp_path):
    path = tmp_path / "a" / "b" / "c.txt"
    write_atomically(path, b"old")
    write_atomically(path, "é\n")
    (tmp_path / "plain").touch()
    assert path.read_bytes() == b"\xc3\xa9\n" and os.listdir(path.parent) == ["c.txt"]
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_failed_write_names_the_folder_and_leaves_nothing(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(OSError, match=f"Cannot write taken in the folder .*{tmp_path.name}"):
        write_atomically(tmp_path / "taken", "text")
    assert os.listdir(tmp_path) == ["taken"]


def test_formulas_stay_text_and_negative_numbers_stay_numbers(tmp_path):
    frame = pd.DataFrame({"=h": ["=1+1", " @a", "-2+3"], "n": [-1.5, 2, 3], "m": [-1, "-2", "é"]})
    frame["c"] = pd.Categorical(["+x", None, "a\r=b"])
    before = frame.copy()
    assert saved(frame, tmp_path) == [
        ["'=h", "n", "m", "c"],
        ["'=1+1", "-1.5", "-1", "'+x"],
        ["' @a", "2.0", "-2", ""],
        ["'-2+3", "3.0", "é", "a\n=b"],
    ]
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    pd.testing.assert_frame_equal(frame, before)


def test_a_lone_dash_and_a_decimal_comma_are_no_formulas(tmp_path):
    assert saved(pd.DataFrame({"a": ["-", "-2,5"]}), tmp_path) == [["a"], ["-"], ["-2,5"]]


def test_labels_at_every_level_stay_text(tmp_path):
    rows = saved(nested(), tmp_path, index=True)
    assert (rows[0][2], rows[2][1], rows[3][1]) == ("'=A", "'+by", "'@x")
    assert saved(nested().iloc[:0], tmp_path, index=True)[0][2] == "'=A"


def test_latex_numbers_and_marks():
    frame = pd.DataFrame({"p": [1.2e-178, -0.123456], "n": [50000, 2]}, ["my_algo 50%", "[b]"])
    latex = to_latex(frame, bold=frame[["p"]] > 0, underline=frame == 2)
    assert r"my\_algo 50\% & \textbf{1.2e-178} & 50000 \\" in latex
    assert r"{[}b{]} & $-$0.1235 & \underline{2} \\" in latex
    assert "{lrr}" in latex and "algo" not in to_latex(frame, index=False)
    with pytest.raises(ValueError, match="own row and column labels"):
        to_latex(frame, bold=frame.T > 0)


def test_latex_merges_outer_labels():
    assert to_latex(nested()).splitlines()[2:9] == [
        r" & set & \multicolumn{2}{c}{=A} & \multicolumn{2}{c}{B} \\",
        r" &  & mean & sd & mean & sd \\",
        r"f & +by &  &  &  &  \\",
        r"\midrule",
        r"F1 & @x & 0 & 1 & 2 & 3 \\",
        r" & y & 4 & 5 & 6 & 7 \\",
        r"\bottomrule",
    ]


def test_latex_escapes_names_labels_and_captions_and_keeps_repeated_labels():
    frame = pd.DataFrame([[1, 2], [3, 4]], pd.Index([r"\x", r"\x"], name="a_b"), ["%", "%"])
    lines = to_latex(frame, caption="$ & {{ x }}").splitlines()
    assert lines[2] == r"\caption{\$ \& \{\{ x \}\}}" and lines[5] == r"a\_b & \% & \% \\"
    assert lines[7:9] == [r"\textbackslash{}x & 1 & 2 \\", r"\textbackslash{}x & 3 & 4 \\"]
    assert r"\#" in to_latex(nested().rename_axis(index=["#", None], columns=["#", "#"]))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_whatever_the_text(tmp_path):
    codes = [*range(0x400), *range(0x1E00, 0x2300), 0x4E2D, 0x1F600]
    texts = ["[a]", "*b", r"\undefined{", "a\n\nb", "± σ × ≤ − ² <|>"]
    texts += ["".join(map(chr, codes[i : i + 40])) for i in range(0, len(codes), 40)]
    frame = pd.DataFrame({"a_b": texts, "#": np.nan}, texts)
    tables = to_latex(frame, bold=frame.notna(), underline=frame.notna())
    tables += to_latex(nested(), caption="50% of σ² & é_\n\n]")
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(start + tables + r"\end{document}", encoding="ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-1500:]
