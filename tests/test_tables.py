import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paperlib import read_table

CLEAN = pd.DataFrame({"name": ["Zoé", "Müller"], "x": [1.5, -2.25], "n": [3, 4000]})
PLAIN = "name,x,n\nZoé,1.5,3\nMüller,-2.25,4000\n"
LONG = "a,b\n" + "5,7.5\n" * 300  # longer than the rows that settle the layout


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "mine.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def workbook(folder, **sheets):
    book = openpyxl.Workbook()  # its first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "mine.xlsx")
    return folder / "mine.xlsx"


@pytest.mark.parametrize(
    "content",
    [
        *(PLAIN.encode(code) for code in ["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        *(PLAIN.replace("\n", end) for end in ["\r\n", "\r", "\n\n", ",\n", "\n,,\n", "\n  \n"]),
        *(PLAIN.replace(",", sep) for sep in [";", "\t", "|", " , ", "   ", "\t \t"]),
        *(top + PLAIN for top in ["My table\n\n", "Survey,,\nBy:,me\n", "\n\n", "sep=,\n"]),
        PLAIN.replace("é", "e\u0301"),
        "name;x;n\nZoé;1,5;3\nMüller;-2,25;4.000\n",
        'name,x,n\nZoé,"1,5",3\nMüller,"−2,25",4 000\n',
        '"name","x","n"\n"Zoé","1.5","3"\n"Müller","-2.25","4,000"',
    ],
)
def test_every_way_of_saving_gives_the_same_table(read, content):
    pd.testing.assert_frame_equal(read(content), CLEAN)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("word", ["é", "Größe", "São João", "°C", "µm²", "€", "Ærø", "“à”", "été"])
def test_short_files_keep_their_accents(read, word, encoding):
    assert read(f"{word},b\n1,2\n".encode(encoding)).columns[0] == word


def test_no_header_and_runs_of_tabs(read):
    frame = read("1.5\t2\t7\n3.5\t\t4\t9\n5.5\t6\t1\n")
    assert frame.to_numpy().tolist() == [[1.5, 2, 7], [3.5, 4, 9], [5.5, 6, 1]]
    assert list(frame) == ["column_1", "column_2", "column_3"]


def test_gaps_keep_their_rows_and_places(read):
    frame = read("a\tb\n1\t\n?\tNA\n\t4\n")
    np.testing.assert_array_equal(frame, [[1, np.nan], [np.nan, np.nan], [np.nan, 4]])


@pytest.mark.parametrize("start", ["a,b\n", LONG], ids=["early", "late"])
@pytest.mark.parametrize("code", ["007", "12345678901234567890123", "9007199254740993"])
def test_identifiers_keep_their_digits(read, start, code):
    assert read(f"{start},1\n{code},2\n")["a"].iloc[-1] == code


def test_text_columns_stay_as_typed(read):
    assert read("a,b\n1.10,1\nNA ,2\n+4,3\n", text="a")["a"].tolist() == ["1.10", "NA", "+4"]


def test_valid_utf8_wins_however_odd_its_text(read):
    assert read("½¼¿¡,b\n1,2\n").columns[0] == "½¼¿¡"


def test_blank_and_repeated_names(read):
    assert list(read(",x,x,x_2\n1,2,3,4\n")) == ["column_1", "x", "x_3", "x_2"]


@pytest.mark.parametrize(
    ("content", "cause", "options", "last_row"),
    [
        (LONG + "\noops,1\n", "'a' has 'oops' in row 303", {"text": "a"}, ["oops", 1]),
        ("a,b\n1,2\nx,3\n4,5\n", r"missing=\['x'\]", {"missing": "x"}, [4, 5]),
        ("a;b\n1,234;2\n", "'1,234' in row 2.*decimal=", {"decimal": ","}, [1.234, 2]),
        ("a;b\n1.234;2\n", "'1.234' in row 2.*decimal=", {"thousands": "."}, [1234, 2]),
        ('a,b\n"1,234",2\n', "ambiguous", {"thousands": ","}, [1234, 2]),
        ("a;b\n1.5;1\n2.5;2\n3,5;3\n", "'3,5' in row 4", {"skip_rows": 4}, [2.5, 2]),
        ("k,10,20,30\nA,5,9,2\n", "header=", {"header": 1}, ["A", 5, 9, 2]),
        ("k,v\na,1\nb,2\nTotal,3\n", "row 4 is labelled", {"skip_rows": 4}, ["b", 2]),
        ("k,v\n1,1\n2,2\nSum ,3\n,\n", "row 4 is labelled", {"skip_rows": 4}, [2, 2]),
        ("имя,вес\nПривет,1".encode("cp1251"), "encoding=", {"encoding": "cp1251"}, ["Привет", 1]),
        ("x\n1,5\n2,5\n", "sep=", {"sep": ";"}, [2.5]),
        (LONG + "1\n", "row 302 has 1 cells", {"skip_rows": [302]}, [5, 7.5]),
        (LONG + "1,2,3\n", "row 302 has 3 cells", {"skip_rows": [302]}, [5, 7.5]),
        ("a,b\n1,2,3\n4,5\n6,7\n", "row 2 has 3 cells", {"skip_rows": [2]}, [6, 7]),
        (
            "a,b\nПривет,1\n".encode("utf-16-le"),
            "encoding=",
            {"encoding": "utf-16-le"},
            ["Привет", 1],
        ),
    ],
    ids=range(15),
)
def test_doubt_is_an_error_that_a_keyword_settles(read, content, cause, options, last_row):
    with pytest.raises(ValueError, match=cause):
        read(content)
    assert read(content, **options).iloc[-1].tolist() == last_row


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        ("a,b\n", "no rows"),
        ('[{"a": 1}]', "not a CSV"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a CSV"),
        (b"PK\x03\x04 cut short", "not a readable workbook"),
        ('a,b\nw,0\n"x,1\ny,2\n"z,3\n', "row 3 has an unmatched quote"),
        ('a,b\nw,0\nv,0\n"x,1\ny,2\n', "row 4"),
    ],
)
def test_what_is_no_table_is_refused(read, content, cause):
    with pytest.raises(ValueError, match=f"mine.csv: .*{cause}"):
        read(content)


def test_limits(read, tmp_path):
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(500_000_001)
    with pytest.raises(ValueError, match="limit of 500,000,000"):
        read_table(tmp_path / "huge.csv")
    with pytest.raises(ValueError, match="limit of 20,000"):
        read("1," * 20_001)
    with pytest.raises(ValueError, match="limit of 50,000,000 cells"):
        read_table(workbook(tmp_path, far=[["a"]] * 4000 + [{"XFD": 1}]))


def test_workbooks(tmp_path):
    rows = [["Title"], [], *([None, *row] for row in [list(CLEAN), *CLEAN.to_numpy().tolist()])]
    pd.testing.assert_frame_equal(read_table(workbook(tmp_path, one=rows)), CLEAN)
    path = workbook(tmp_path, one=rows, two=[["id", "v"], ["007", 1.234]])
    with pytest.raises(ValueError, match=r"\['one', 'two'\] with sheet="):
        read_table(path)
    assert read_table(path, sheet="two").iloc[0].tolist() == ["007", 1.234]


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.lists(
        st.tuples(
            st.text('ab ,;"\n\té', max_size=6).map("x{}y".format),
            st.integers(-(10**9), 10**9),
            st.integers(-(10**6), 10**6).map(lambda n: n + 0.25),
        ),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from([",.", ";,", "\t.", "\t,"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_pandas_writes_comes_back(tmp_path_factory, rows, marks, quoting):
    frame = pd.DataFrame(rows, columns=["label", "n", "x"])
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    frame.to_csv(path, index=False, sep=marks[0], decimal=marks[1], quoting=quoting)
    pd.testing.assert_frame_equal(read_table(path), frame)


@pytest.mark.parametrize(
    "names",
    [
        "gene,0,2,24",
        "country,1990,2000,2005",
        "Gene ID,24,2,0",
        "who,2005,2000,1990",
        ",0,0.5,4",
        "sample,1,1.0,2",
    ],
)
@pytest.mark.parametrize("body", ["{},7.5,{},3.25", "{},70,{},3"], ids=["fractions", "counts"])
def test_numbers_can_name_the_columns(read, names, body):
    frame = read("\n".join([names, *(body.format(f"g{j}", 9 * j) for j in range(8))]))
    assert list(frame)[1:] == names.split(",")[1:] and len(frame) == 8


@pytest.mark.parametrize("seed", range(40))
def test_files_with_no_header_load(read, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(50, 9, (30, 1 + seed % 8)).round(seed % 3))
    if seed % 2:
        frame.insert(0, "who", [f"p{j}" for j in range(30)])
    assert read(frame.to_csv(header=False, index=False)).shape == frame.shape


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("k,v\nTotal,3\na,1\nb,2\n", [2]),
        ("k,v\na,1\nb,2\nTOTAL:,3\nSource: us,\n", [4]),
        ("k,v\na,1\nb,2\nTotal,3\nc,5\nd,6\nTotal,11\n", [4, 7]),
        ("k,v,w\nWorld,15,5.5\na,1,1\nb,2,1\nc,3,1\nd,4,1\ne,5,1.5\n", [2]),
    ],
)
def test_totals_are_found_anywhere(read, content, rows):
    with pytest.raises(ValueError, match=rf"skip_rows=\{rows}"):
        read(content)
    assert len(read(content, text="k")) == len(read(content, skip_rows=rows)) + len(rows)


def test_total_can_be_a_category(read):
    assert len(read("knee,age\nTotal,70\nPartial,61\nTotal,66\nPartial,50\n")) == 4


@pytest.mark.parametrize(
    "content",
    [
        "id,x\n007,-999.00\n008,1200\n",
        'id,x\na,-999.00\nb,"1,200.00"\n',
        "id;x\na;-999,0\nb;1.200,0\n",
        "id,x\na,-9.99e2\nb,1200\n",
        "id,x\na,-999.0\nb,1200 kg\nc,1200 kg\n",
    ],
)
def test_a_code_for_a_gap_is_a_number_however_it_is_spelt(read, content):
    np.testing.assert_array_equal(read(content, missing=[-999])["x"][:2], [np.nan, 1200])


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["12%", "-0.5 %", "#DIV/0!"], [12, -0.5, np.nan], "%"),
        (["$5", "-$1,200.50", "($3)"], [5, -1200.5, -3], "$"),
        (["171.5 cm", "NA", "160cm"], [171.5, np.nan, 160], "cm"),
        (["1,5 €", "1.200,00 €", "0"], [1.5, 1200, 0], "€"),
        (["1 year", "2 years"], [1, 2], "years"),
        (["5.5 mg/dL", "6 mg/dL"], [5.5, 6], "mg/dL"),
        (["-3 °C", "21°C"], [-3, 21], "°C"),
    ],
)
def test_numbers_with_a_unit(read, cells, values, unit):
    frame = read("k;x\n" + "".join(f"a;{cell}\n" for cell in cells))
    np.testing.assert_array_equal(frame["x"], values)
    assert frame.attrs["units"] == {"x": unit}


@pytest.mark.parametrize(
    "cells",
    [["171 cm", "1.8 m"], ["4th", "5th"], ["12A", "14A"], ["1%", "2%", "0.5"], ["ZA", "NA"]],
)
def test_what_only_looks_like_a_number_or_a_gap_stays_text(read, cells):
    assert read("n,x\n" + "".join(f"1,{cell}\n" for cell in cells))["x"].tolist() == cells


@pytest.mark.parametrize("other", ["1", '"1,200.5"'])
def test_leading_zeros_cost_no_digits(read, other):
    assert read(f"x,y\n0.000000000000000012345,1\n{other},2\n")["x"][0] == 1.2345e-17


def test_notes_and_formatting_do_not_hide_a_workbook_s_table(tmp_path):
    rows = [list(CLEAN), *CLEAN.to_numpy().tolist()]
    notes = {"Read me": [["Version", 2]], "Hinweise": [["Measured by us"], ["in 2024"]]}
    book = openpyxl.load_workbook(path := workbook(tmp_path, **notes, data=rows))
    book["data"]["XFD1048576"].font = openpyxl.styles.Font(bold=True)
    book.save(path)
    pd.testing.assert_frame_equal(read_table(path), CLEAN)


def courses(*extra, labelled=True):
    """A header, some rows of text under it, and thirty time courses of six points."""
    values = np.random.default_rng(0).normal(size=(30, 6)).round(2)
    rows = [f"g{i}," * labelled + ",".join(map(str, row)) for i, row in enumerate(values)]
    return "\n".join(["gene," * labelled + "a,b,c,d,e,f", *extra, *rows])


@pytest.mark.parametrize(
    "content",
    [
        courses("TIME,0,10,20,30,40,50"),
        courses("Time (h),0,2,24,0,2,24"),
        courses("dose,0.5,12.5,25,50,100,200"),
        courses(",0,1,2,4,8,16"),
        courses("Zeit,0,10,20,30,40,50"),
        courses("400,410,420,430,440,450", labelled=False),
    ],
)
def test_a_row_of_times_under_the_header_is_not_taken_for_data(read, content):
    with pytest.raises(ValueError, match=r"row 2, .* skip_rows=\[2\] .* header=1"):
        read(content)
    assert (len(read(content, skip_rows=2)), len(read(content, header=1))) == (30, 31)


def test_each_row_that_describes_the_columns_is_named(read):
    with pytest.raises(ValueError, match=r"skip_rows=\[2, 3\]"):
        read(courses("time,0,10,20,0,10,20", "replicate,1,1,1,2,2,2"), skip_rows=2)


@pytest.mark.parametrize(
    "first", ["blank,0,0,0,0,0,0", "start,0,1,1,1,1,1", "big,90,70,80,95,60,75", "T,.1,.3,-1,0,1,1"]
)
def test_an_unusual_first_row_is_still_data(read, first):
    assert len(read(courses(first))) == 31
