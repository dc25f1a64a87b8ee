"""Sphinx's settings for the book."""

from paperlib import __version__
from paperlib.course.page import MATHJAX, WEB

project = "paperlib"
release = __version__
extensions = ["myst_nb"]

nb_execution_mode = "off"
myst_enable_extensions = ["dollarmath", "deflist"]
myst_heading_anchors = 4
mathjax_path = MATHJAX.name
mathjax3_config = {
    "options": {"enableMenu": False},  # its entries would load further scripts
    # Sphinx puts an equation of several lines in `split`, where its \tag would be an error.
    "tex": {"environments": {"split": ["", ""]}},
}
add_module_names = False
toc_object_entries = False

html_theme = "sphinx_book_theme"
html_title = "Fuzzy clustering with metaheuristics"
html_static_path = [str(MATHJAX), str(WEB / "book.css")]
html_css_files = ["book.css"]
html_copy_source = False
html_use_index = False
html_theme_options = {
    "use_download_button": False,
    "navbar_persistent": [],
    "back_to_top_button": False,
    "footer_content_items": [],
}
html_context = {"default_mode": "light"}  # as the figures are
