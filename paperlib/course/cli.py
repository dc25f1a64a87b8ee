"""The `paperlib` command."""

import argparse
import atexit
import gc
import io
import logging
import signal
import sys
from pathlib import Path

from paperlib import __version__
from paperlib.course.report.options import CLUSTERING, READING


def main(argv: list[str] | None = None) -> int:
    """Run the command and return its exit status."""
    args = _parser().parse_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `kill` stops the kernel too
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it knows few letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if args.command == "course":
            from paperlib.course.editions import write_course

            write_course(args.out, not args.no_solutions, args.nbgrader)
        elif args.command == "cluster":
            from paperlib.course.report.command import cluster

            atexit.register(gc.freeze)  # spares Python half a second of tidying up as it leaves
            cluster(args.file, args.apply, args.out, vars(args))
        else:
            from paperlib.course.execution import run

            switches = {name: True for name in ("quick", "recompute") if getattr(args, name)}
            run(args.notebooks, dict(args.parameter), switches, args.out)
    except (ValueError, OSError, RuntimeError) as error:
        print(f"paperlib: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        logging.getLogger("asyncio").disabled = True  # it would report the abandoned cell
        print("paperlib: interrupted", file=sys.stderr)
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="paperlib", description="Cluster a file, or run or export the lessons."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    cluster = commands.add_parser(
        "cluster",
        help="write a report on the groups in a table or an image",
        argument_default=argparse.SUPPRESS,
    )
    cluster.add_argument(
        "file", type=Path, metavar="FILE", help="CSV, TSV, xlsx, PNG, JPEG, TIFF or NIfTI"
    )
    cluster.add_argument(
        "--out",
        type=Path,
        default="reports",
        metavar="DIR",
        help="where to write (default: reports)",
    )
    cluster.add_argument(
        "--apply",
        type=Path,
        default=None,
        metavar="OTHER",
        help="put this table's rows into the same clusters",
    )
    cluster.add_argument("--apply-skip-rows", metavar="ROWS", help="rows of OTHER to leave out")
    for title, options in {"clustering": CLUSTERING, "reading, if an error asks": READING}.items():
        group = cluster.add_argument_group(title)
        for name, (_, text) in options.items():  # each also as a notebook spells it
            group.add_argument(
                *dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"]), help=text
            )

    run = commands.add_parser("run", help="execute notebooks with your own parameters")
    run.add_argument(
        "notebooks", nargs="*", metavar="NOTEBOOK", help="a number, name or file (default: all)"
    )
    run.add_argument("--quick", action="store_true", help="use a reduced protocol")
    run.add_argument("--recompute", action="store_true", help="ignore the recorded runs")
    run.add_argument(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter, such as -p runs 10 or -p datasets iris,wine",
    )
    run.add_argument("--out", type=Path, metavar="DIR", help="where to write (default: build)")

    course = commands.add_parser("course", help="write the book and the students' notebooks")
    course.add_argument("--out", type=Path, metavar="DIR", required=True, help="where to write")
    course.add_argument("--no-solutions", action="store_true", help="leave them out of the book")
    course.add_argument("--nbgrader", action="store_true", help="add an edition for nbgrader")
    return parser
