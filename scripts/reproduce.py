"""Recompute every notebook from nothing, and report the verdicts that differ from the committed."""

import os
import shutil
from pathlib import Path

import pandas as pd

from paperlib.course.cli import main
from paperlib.files import RECORD, ROOT

OUT = ROOT / "build" / "reproduction"
FINISHED = OUT / "finished"
LEDGER = OUT / "tables" / "ledger.csv"


def reproduce() -> int:
    """Start afresh, or resume an interrupted reproduction; returns the exit status."""
    if FINISHED.exists():
        discarded = OUT.with_name("reproduction.old")  # a half-deleted folder must not be resumed
        shutil.rmtree(discarded, ignore_errors=True)
        shutil.rmtree(OUT.rename(discarded))
    elif OUT.exists():
        print(f"Resuming the reproduction in {OUT}")
    os.environ["PAPERLIB_RECORD"] = "0"
    if status := main(["run", "--out", str(OUT)]):
        return status
    FINISHED.touch()
    if (committed := RECORD / LEDGER.name).exists():
        print("\n".join(differences(committed, LEDGER)) or "Every verdict is as committed.")
    else:
        print("There is no committed ledger to compare the verdicts with.")
    return 0


def differences(committed: Path, reproduced: Path) -> list[str]:
    """A line for each verdict that two ledgers do not share."""
    old, new = (
        pd.read_csv(path, dtype=str, keep_default_na=False)
        .set_index("id")[["verdict", "controls"]]
        .stack()
        .to_dict()
        for path in (committed, reproduced)
    )
    return [
        f"DIFFERS {key[0]}, {key[1]}: committed {old.get(key)!r}, reproduced {new.get(key)!r}"
        for key in old | new
        if old.get(key) != new.get(key)
    ]


if __name__ == "__main__":
    raise SystemExit(reproduce())
