"""Sliders and menus that redraw a figure."""

import inspect
from base64 import b64encode
from collections.abc import Callable
from html import escape
from typing import Any

import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure

from paperlib.plots import png


def explore(draw: Callable[..., Figure], *, alt: str | None = None, **controls: Any) -> None:
    """Controls that redraw the figure which `draw` returns, starting from its default arguments.

    A control is (low, high, step) for a slider, a list for a menu, a bool, or any widget.
    Readers without a kernel get a still of the first picture; `alt` describes it in words.
    """
    import ipywidgets

    arguments = inspect.signature(draw).parameters
    widgets = {
        name: ipywidgets.interactive.widget_from_abbrev(control, arguments[name].default)
        if not isinstance(control, ipywidgets.Widget)
        else control
        for name, control in controls.items()
    }
    alt = alt or f"A figure that changes with {', '.join(controls)}"
    # HTML, since the Output widget behind `interact` can stall a run that has no browser.
    view = ipywidgets.HTML()

    def render() -> bytes:
        picture = png(draw(**{name: widget.value for name, widget in widgets.items()}))
        address = f"data:image/png;base64,{b64encode(picture).decode()}"
        view.value = f'<img src="{address}" alt="{escape(alt)}" style="max-width: 100%">'
        return picture

    def redraw(_change: object) -> None:
        open_before = plt.get_fignums()
        try:
            render()
        except Exception as error:  # Jupyter would only log it, and leave the old picture up
            view.value = escape(f"{type(error).__name__}: {error}")
            for half_drawn in set(plt.get_fignums()) - set(open_before):
                plt.close(half_drawn)

    still = render()
    for name, widget in widgets.items():
        widget.description = widget.description or name
        widget.style.description_width = "initial"
        widget.continuous_update = False
        widget.observe(redraw, "value")
    box = ipywidgets.VBox([*widgets.values(), view])
    note = f"Run this cell in JupyterLab to move {', '.join(controls)}."
    live = {"model_id": box.model_id, "version_major": 2, "version_minor": 0}
    bundle = {
        "application/vnd.jupyter.widget-view+json": live,
        "image/png": still,
        "text/plain": note,
    }
    display(bundle, metadata={"image/png": {"alt": alt}}, raw=True)
