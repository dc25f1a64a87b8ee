"""Makes `pytest --nbval notebooks` also try each lesson's figures, widgets and exercises.

The extra tests are cells, run in the kernel that nbval has started, so no lesson runs twice.
tests/in_the_kernel.py holds what they do.
"""

from collections import defaultdict
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell
from nbval.plugin import IPyNbCell, IPyNbFile

ROOT = Path(__file__).parent
LOAD = f"""\
import sys
sys.path.append({str(ROOT / "tests")!r})
import in_the_kernel as _tests
_tests.watch()"""


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if isinstance(collector, IPyNbFile) and collector.path.parent == ROOT / "notebooks":
        report.result = with_extra_cells(collector, report.result)
    return report


def with_extra_cells(lesson, cells):
    def extra(name, source):
        return IPyNbCell.from_parent(
            lesson, name=name, cell_num=0, cell=new_code_cell(source), options=defaultdict(bool)
        )

    stubs = [i for i, item in enumerate(cells) if "exercise" in item.cell.metadata.get("tags", [])]
    first = min(stubs, default=len(cells))
    return [
        extra("watch", LOAD),
        *cells[:first],
        extra("before the exercises", "_tests.remember('before the exercises')"),
        *cells[first:],
        extra("after Run All", "_tests.remember('after Run All')"),
        extra("widgets", "_tests.try_widgets()"),
        extra("labels", "_tests.report_labels()"),
        *(
            extra(f"exercise {n}", f"_tests.try_exercise({str(lesson.path)!r}, {n})")
            for n in range(1, len(stubs) + 1)
        ),
    ]
