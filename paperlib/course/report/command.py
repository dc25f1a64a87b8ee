"""From the command's arguments to its files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from paperlib.course.parameters import coerce, output_folder
from paperlib.course.report import words
from paperlib.course.report.findings import Placed, cluster_table, place_table
from paperlib.course.report.options import Options
from paperlib.course.report.pages import picture_page, table_page
from paperlib.course.report.segments import segment_picture
from paperlib.export import to_csv
from paperlib.outputs import Outputs
from paperlib.pictures import is_picture, to_png

FLAG = "--{}="


def cluster(file: Path, other: Path | None, out: Path, given: Mapping[str, Any]) -> None:
    """Write the report on `file` and its results, and those of `other` in the same clusters."""
    inputs = [file] if other is None else [file, other]
    outputs = Outputs(output_folder(out), f"cluster {_stem(file)}", inputs)
    outputs.retire()
    options = Options.of(given)
    for path in inputs:
        if not path.is_file():
            raise ValueError(f"there is no file {str(path)!r}")
    if is_picture(file):
        if other is not None:
            raise ValueError("--apply is for tables: give each image a run of its own")
        headline, files, page = _picture(file, options)
    else:
        skip_rows = coerce("apply_skip_rows", given.get("apply_skip_rows", ""), [])
        headline, files, page = _table(file, other, options, skip_rows)
    report = f"{_stem(file)}_report.html"
    outputs.write(files | {report: page})
    print(f"{headline}.\nOpen {outputs.folder / report}\nBeside it: {words.some(list(files))}")


def _table(
    file: Path, other: Path | None, options: Options, skip_rows: list[str]
) -> tuple[str, dict[str, bytes], bytes]:
    found, applied = cluster_table(file, options, FLAG), None
    files = {f"{_stem(file)}_clusters.csv": _results(found.placed)}
    if other is not None:
        try:
            applied = place_table(found, other, skip_rows, FLAG)
        except ValueError as error:
            raise ValueError(str(error).replace("--skip-rows=", "--apply-skip-rows=")) from None
        namesake = _stem(other).casefold() == _stem(file).casefold()
        files[f"{_stem(other)}{'_applied' * namesake}_clusters.csv"] = _results(applied)
    return words.headline(found), files, table_page(found, applied, list(files))


def _results(placed: Placed) -> bytes:
    style = placed.source.table.attrs
    sep = style["sep"].replace(" ", "\t")  # between spaces, an empty cell would vanish
    return to_csv(placed.rows(), sep=sep, decimal=style["decimal"])


def _picture(file: Path, options: Options) -> tuple[str, dict[str, bytes], bytes]:
    found, stem = segment_picture(file, options), _stem(file)
    picture, result = found.picture, found.result
    files = {
        f"{stem}_segments.png": to_png(picture.painted(result.labels, result.centers)),
        f"{stem}_labels{picture.ending}": picture.encode((result.labels + 1).astype(np.uint8)),
    }
    for k, membership in enumerate(np.moveaxis(result.membership, -1, 0), 1):
        files[f"{stem}_membership_{k}{picture.ending}"] = picture.encode(membership)
    return words.picture_headline(found), files, picture_page(found, list(files))


def _stem(file: Path) -> str:
    return Path(file.stem).stem if file.suffix.lower() == ".gz" else file.stem
