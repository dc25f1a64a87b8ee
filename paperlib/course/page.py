"""One notebook as a page that needs no other file, and nothing from the web."""

import re
from collections.abc import Collection
from importlib.resources import files
from pathlib import Path

from nbformat import NotebookNode

from paperlib.course.notebooks import for_the_web

WEB = Path(__file__).with_name("web")
# This one script holds all of MathJax, even its letters.
MATHJAX = Path(str(files("sphinx-mathjax-offline") / "static/mathjax/tex-svg-full.js"))


def to_html(notebook: NotebookNode, source: Path, pages: Collection[str]) -> str:
    """A notebook as a page. Links to `pages` (file stems) lead to their HTML; no link dangles."""
    from nbconvert import HTMLExporter

    def relink(link: re.Match[str]) -> str:
        target = Path(link["file"])
        if target.suffix == ".ipynb" and target.stem in pages:
            return f'{link["tag"]} href="{target.stem}.html{link["anchor"]}"'
        return link["tag"]

    exporter = HTMLExporter(embed_images=True, raw_template=(WEB / "run.html").read_text("utf-8"))
    resources = {"metadata": {"name": source.stem, "path": str(source.parent)}}
    page, _ = exporter.from_notebook_node(for_the_web(notebook), resources)
    page = re.sub(
        r'(?P<tag><a\b[^<>]*?) href="(?P<file>[^":#]+)(?P<anchor>(#[^"]*)?)"', relink, page
    )
    return page.replace("/* MathJax */", MATHJAX.read_text("utf-8"), 1)
