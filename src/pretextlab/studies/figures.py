"""Draws the figures of the studies. Each kind of features has the same look in all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from pretextlab.store.figure_files import write_figure
from pretextlab.studies.repeats import Repeats

# The legend, colour and marker of each kind of features.
LINES = {
    "raw": ("$X_1$", "#555555", "s"),
    "raw_rbf": ("RBF kernel ridge on $X_1$", "#555555", "s"),
    "psi": (r"learned $\psi$", "#0072B2", "o"),
    "psi_pcr": (r"learned $\psi$, PCR", "#D55E00", "^"),
    "psi_true": (r"true $\psi$", "#009E73", "D"),
    "psi_closed_form": (r"closed-form $\psi^*$", "#009E73", "D"),
}
AXES = {
    "n1": "unlabelled rows $n_1$",
    "n2": "labelled rows $n_2$",
    "k": "classes or label dimensions $k$",
    "leak": r"$\epsilon_{CI}$ (above: the share of $X_1$ in $X_2$)",
}
LINEAR = ("raw", "psi", "psi_pcr", "psi_true")
NONLINEAR = ("raw_rbf", "psi_closed_form")


@dataclass(frozen=True)
class Panel:
    """A plot of the excess risk of some `features` in one `model`, along one `sweep`."""

    model: str
    sweep: str
    title: str
    features: Sequence[str] = LINEAR


def draw_panels(results: Repeats, panels: Sequence[Panel], title: str, path: Path) -> str:
    """Write the panels, two to a row, and return the file's name."""
    rows, columns = -(-len(panels) // 2), min(2, len(panels))
    figure = Figure(figsize=(5.5 * columns, 4.2 * rows))
    # Fixed margins: an automatic layout draws everything twice.
    margins = {"left": 0.16 / columns, "top": 1 - 0.2 / rows, "bottom": 0.13 / rows}
    figure.subplots_adjust(**margins, right=0.98, wspace=0.22, hspace=0.42)
    figure.suptitle(title)
    for position, panel in enumerate(panels, 1):
        _draw(figure.add_subplot(rows, columns, position), results, panel)
    write_figure(figure, path, dpi=110)
    return path.name


def draw_beta_bound(results: Repeats, path: Path) -> str:
    """Plot 1 / beta against its bound for each topic model, and return the file's name."""
    found, bound = (
        next(sample for point, sample in results.samples.items() if point.quantity == quantity)
        for quantity in ("inverse_beta", "inverse_beta_bound")
    )
    figure = Figure(figsize=(5.5, 4.0), layout="constrained")
    axes = figure.add_subplot(title=r"Topic model: $1/\beta$ and its bound, a dot for each repeat")
    axes.plot(bound, found, "o", color="#0072B2", alpha=0.7)
    axes.axline((0, 0), slope=1, color="#555555", linestyle="--", label="equality")
    axes.set(xlabel=r"$\kappa\,\|w\|\,/\,p$", ylabel=r"$1/\beta$", xlim=(0, None), ylim=(0, None))
    axes.legend(frameon=False)
    write_figure(figure, path, dpi=110)
    return path.name


def _draw(axes: Axes, results: Repeats, panel: Panel) -> None:
    values = positions = results.curve(panel.model, panel.sweep, panel.features[0]).values
    if panel.sweep == "leak":
        positions = results.curve(panel.model, "leak", "eps_ci_squared").means ** 0.5
        axes.secondary_xaxis("top").set_ticks(positions, [f"{value:g}" for value in values])
    for features in panel.features:
        label, colour, marker = LINES[features]
        _, means, stderrs = results.curve(panel.model, panel.sweep, features)
        # Dashes let the learned psi show where it runs under the true one.
        style = marker + ("--" if features == "psi_true" else "-")
        axes.plot(positions, means, style, color=colour, markersize=4, label=label)
        axes.fill_between(positions, means - stderrs, means + stderrs, color=colour, alpha=0.2)
    if panel.sweep in ("n1", "n2"):
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    if panel.sweep != "leak":
        axes.set_xticks(values, [f"{value:g}" for value in values])
    # The closed-form psi can have a risk of 0, and growth with k is meant to be read as linear.
    if panel.sweep != "k" and panel.features != NONLINEAR:
        axes.set_yscale("log")
        if np.diff(np.log10(axes.get_ylim())) > 2:
            axes.yaxis.set_minor_locator(NullLocator())
    axes.set(title=panel.title, xlabel=AXES[panel.sweep], ylabel="excess risk")
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, fontsize="small")
