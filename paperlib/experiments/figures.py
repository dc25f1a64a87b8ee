"""The figures of a comparison."""

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from paperlib.compiled import Array
from paperlib.plots import WIDTH, color
from paperlib.statistics import Friedman


def convergence(
    runs: pd.DataFrame, labels: list[str], marks: Array, minima: dict[str, float], floor: float
) -> Figure:
    """A panel for each problem. Among many methods, only the first shows its quartiles."""
    problems, styles = runs.groupby("problem", sort=False), _styles(labels)
    rows = -(-len(problems) // 4)
    columns = -(-len(problems) // rows)
    figure = plt.figure(figsize=(WIDTH, 2.3 * rows + 1), layout="constrained")
    for panel, (problem, own) in enumerate(problems, 1):
        ax, minimum = figure.add_subplot(rows, columns, panel), minima.get(str(problem))
        curves = np.array([np.stack(own.curve[own.optimizer == k].tolist()) for k in labels])
        if minimum is not None:
            curves = curves - minimum
            least = floor or np.min(curves, where=curves > 0, initial=1.0)  # 0 has no logarithm
            curves = np.maximum(curves, least)
        medians = np.median(curves, axis=1)
        low, high = np.percentile(curves, [25, 75], axis=1, method="nearest")  # safe with inf
        for i, label in enumerate(labels):
            ax.plot(marks, medians[i], **styles[label])
            if i == 0 or len(labels) <= 3:
                ax.fill_between(marks, low[i], high[i], color=color(label), alpha=0.15, linewidth=0)
        logarithmic = (medians >= 0).all() and ((medians > 0) & (medians < np.inf)).any()
        ax.set(title=_text(str(problem)), yscale="log" if logarithmic else "linear")
        ax.set(xlabel="evaluations" if panel > len(problems) - columns else "")
        if (panel - 1) % columns == 0 or 0 < len(minima) < len(problems):
            ax.set(ylabel="best value" if minimum is None else "best − minimum")
        ax.locator_params(axis="x", nbins=3)
    names = [_text(label) for label in labels]
    figure.legend(ax.lines, names, loc="outside lower center", ncols=min(len(labels), 5))
    return figure


def ecdf(hits: dict[str, Array], budget: int) -> Figure:
    """For each method, the share of its hitting times that are within each budget."""
    figure, ax = plt.subplots(figsize=(WIDTH, 3.8), layout="constrained")
    styles, shares = _styles(hits), {}
    for label, times in hits.items():
        steps = np.unique([1, *times[times <= budget], budget])
        share = np.searchsorted(np.sort(times), steps, side="right") / len(times)
        (line,) = ax.step(steps, share, where="post", **styles[label])
        shares[line] = share[-1], f"{_text(label)} ({share[-1]:.0%})"
    ax.set(xscale="log", xlabel="evaluations", ylabel="share of targets reached", ylim=(0, 1.02))
    order = sorted(shares, key=lambda line: -shares[line][0])  # as the lines end
    figure.legend(order, [shares[line][1] for line in order], loc="outside right upper")
    return figure


def critical_difference(test: Friedman, alpha: float) -> Figure:
    """Mean ranks, with a bar under each group of methods that are not shown to differ."""
    ranks = pd.Series(test.ranks).sort_values(kind="stable")
    k, r = len(ranks), ranks.to_numpy()
    figure, ax = plt.subplots(figsize=(WIDTH, 1.4 + 0.3 * k), layout="constrained")
    ax.scatter(r, range(k), c=[color(label) for label in ranks.index], zorder=3)
    # Nemenyi's test separates methods only once Friedman's has found some difference.
    reach = test.critical_difference if test.pvalue <= alpha else np.inf
    last = np.searchsorted(r, r + reach, side="right") - 1
    groups = [(i, j) for i, j in enumerate(last) if j > i and (i == 0 or j > last[i - 1])]
    for row, (i, j) in enumerate(groups):
        y = k + 0.4 * row
        ax.plot(r[[i, j]], [y, y], color="black", linewidth=3)
    bottom = k + 0.4 * len(groups)
    ax.vlines(r, range(k), bottom, color="#BBBBBB", linewidth=0.8, zorder=1)
    ax.set_yticks(range(k), [f"{_text(label)} ({rank:.2f})" for label, rank in ranks.items()])
    ax.set(xlim=(0.8, k + 0.2), ylim=(bottom, -0.6), xticks=range(1, k + 1))
    ax.set_xlabel("mean rank (1 is best); a bar joins methods not shown to differ")
    ax.set_title(
        f"Friedman p = {test.pvalue:.2g}; critical difference {test.critical_difference:.2f}"
    )
    return figure


def _styles(labels: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each method's colour, and another dash where two share one. The first stands out."""
    styles: dict[str, dict[str, Any]] = {}
    for label in labels:
        earlier = sum(style["color"] == color(label) for style in styles.values())
        dash = ("-", "--", ":", "-.")[earlier % 4]
        styles[label] = {"color": color(label), "ls": dash, "lw": 1.4 if styles else 3}
    return styles


def _text(label: str) -> str:
    return label.replace("$", r"\$")  # or Matplotlib would read it as mathematics
