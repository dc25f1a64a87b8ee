"""`python -m paperlib` is the `paperlib` command."""

from paperlib.course.cli import main

raise SystemExit(main())
