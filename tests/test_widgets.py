import io
import re
from base64 import b64decode

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

from paperlib import lesson, plots, widgets


def draw(width=2):
    fig, _ = plt.subplots()
    fig.set_size_inches(6 / width, 1)
    return fig


@pytest.fixture
def shown(monkeypatch):
    """The slider, the live view, and the bundle and metadata that a notebook would store."""
    view, stored = ipywidgets.HTML(), []
    monkeypatch.setattr(ipywidgets, "HTML", lambda: view)
    monkeypatch.setattr(widgets, "display", lambda data, **more: stored.extend([data, more]))
    lesson.explore(draw, alt='An "empty" <plot>', width=(slider := ipywidgets.IntSlider(2)))
    return slider, view, stored[0], stored[1]["metadata"]


def picture_in(view):
    return b64decode(re.search('base64,(.*?)"', view.value)[1])


def test_the_first_picture_is_stored_with_its_description(shown):
    _, view, bundle, metadata = shown
    assert bundle["image/png"] == picture_in(view)
    assert metadata["image/png"]["alt"] == 'An "empty" <plot>'
    assert 'alt="An &quot;empty&quot; &lt;plot&gt;"' in view.value


def test_a_control_redraws(shown):
    slider, view, *_ = shown
    before = Image.open(io.BytesIO(picture_in(view))).width
    slider.value = 1
    assert Image.open(io.BytesIO(picture_in(view))).width > 1.5 * before


def test_an_error_takes_the_pictures_place_until_the_next_move(shown):
    slider, view, bundle, _ = shown
    slider.value = 0
    assert view.value == "ZeroDivisionError: division by zero"
    assert not plt.get_fignums()
    slider.value = 2
    assert picture_in(view) == bundle["image/png"]


@pytest.mark.parametrize("label", ["xlabel", "ylabel", "title"])
def test_a_label_longer_than_the_figure_is_whole(label):
    fig, ax = plt.subplots(figsize=(2, 2), layout="constrained")
    ax.set(**{label: "M" * 50})
    grey = np.array(Image.open(io.BytesIO(plots.png(fig))).convert("L"))
    assert max(grey.shape) > 600  # an M is 13 pixels wide
    assert min(grey[[0, -1]].min(), grey[:, [0, -1]].min()) > 240
