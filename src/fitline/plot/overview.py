"""Chooses the pictures that suit a model, for `fitline fit --plot` and for the report."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure, SubFigure
from matplotlib.transforms import Bbox

from fitline.findings.analysis import Analysis
from fitline.findings.model_rows import ModelRows
from fitline.findings.outcome_scale import target_name
from fitline.findings.ranked import Finding, findings_of
from fitline.fitting.fitted import Fitted
from fitline.inference.display.summary_tables import heading
from fitline.inference.summary import Summary
from fitline.linalg.arrays import Array
from fitline.plot import by_kind, classes, errors, shapes, style, terms, training
from fitline.plot.column_effects import curve_of_finding, draw_effect
from fitline.plot.files import image_format, inline_svg, save
from fitline.plot.plot_data import PlotData, plot_data_of_rows

PANEL = (4.9, 3.5)  # inches
MOST_EFFECTS = 3
# Inches around a panel. The right has room for a last number that the new width brings.
MARGIN, RIGHT_MARGIN = 0.05, 0.25

# By the names in `Family.pictures`. The confusion matrix comes from the summary, and needs no rows.
_CHECKS: dict[str, Callable[..., Any]] = {
    draw.__name__: draw
    for draw in (
        *(errors.predictions, errors.residuals, errors.qq),
        *(classes.calibration, classes.roc_curve, classes.precision_recall),
        *(by_kind.binned_predictions, by_kind.rootogram, by_kind.deviance_residuals),
        *(by_kind.share_below, by_kind.cumulative_probabilities),
    )
}


class Picture(NamedTuple):
    """`name` is that of the public function, and `draw(ax=...)` calls it."""

    name: str
    draw: Callable[..., Any]

    def add_to(self, figure: Figure | SubFigure) -> None:
        projection = "3d" if self.name == "fitted_plane" else None
        self.draw(ax=figure.add_subplot(projection=projection))

    def as_svg(self, key: str) -> str:
        """`key` tells it from the other pictures of its page."""
        figure = Figure(PANEL)
        self.add_to(figure)
        return inline_svg(figure, key, partial(fit_margins, figure))


def fit_margins(figure: Figure) -> None:
    """Make room for the labels after measuring them once.

    matplotlib's layout engines measure two or three times, which was half of a report's time.
    """
    boxes = [ax.get_tightbbox(for_layout_only=True) for ax in figure.axes]
    drawn = Bbox.union([box for box in boxes if box]).transformed(figure.transFigure.inverted())
    frame, (width, height) = figure.subplotpars, figure.get_size_inches()
    figure.subplots_adjust(
        left=min(0.6, frame.left - drawn.x0 + 2 * MARGIN / width),
        right=max(0.62, min(frame.right + 1 - drawn.x1 - MARGIN / width, 1 - RIGHT_MARGIN / width)),
        bottom=min(0.55, frame.bottom - drawn.y0 + MARGIN / height),
        top=max(0.6, frame.top + 1 - drawn.y1 - MARGIN / height),
    )


def effect_pictures(analysis: Analysis, findings: Iterable[Finding]) -> dict[str, Picture]:
    """Return a picture, by column, for each finding that has numbers."""
    curves = {own.covariate.name: curve_of_finding(analysis, own) for own in findings}
    return {
        name: Picture("effect", partial(draw_effect, curve))
        for name, curve in curves.items()
        if curve is not None
    }


def check_pictures(summary: Summary, fitted: Fitted, data: PlotData | None) -> list[Picture]:
    """Return those that show how well the model suits its rows, and how its penalty was chosen."""
    pictures = []
    for name in fitted.family.pictures:
        if name == "confusion_matrix":
            pictures.append(Picture(name, partial(classes.summary_confusion, summary)))
        elif data is not None and _can_draw(name, data):
            pictures.append(Picture(name, partial(_CHECKS[name], data)))
    if fitted.tuning is not None:
        pictures.append(Picture("validation_curve", partial(training.validation_curve, fitted)))
    if not summary.converged:
        pictures.append(Picture("loss_curves", partial(training.loss_curves, fitted.history)))
    return pictures


def _can_draw(name: str, data: PlotData) -> bool:
    if name in ("roc_curve", "precision_recall"):
        return bool(np.ptp(data.y) > 0)
    return name != "rootogram" or by_kind.holds_counts(data)


def overview_pictures(summary: Summary, fitted: Fitted, rows: ModelRows | None) -> list[Picture]:
    """Return the pictures that can be drawn, the most telling first."""
    data, first = None if rows is None else plot_data_of_rows(rows), []
    if data is not None and (shape := _shape(data)) is not None:
        first = [Picture(shape.__name__, partial(shape, data))]
    elif rows is not None:
        findings = findings_of(analysis := Analysis(rows)).ranked[:MOST_EFFECTS]
        first = list(effect_pictures(analysis, findings).values())
    elif terms.drawable_terms(summary):
        first = [Picture("coefficients", partial(terms.coefficients, summary))]
    pictures = [*first, *check_pictures(summary, fitted, data)]
    if fitted.tuning is not None:
        names = list(dict.fromkeys(term.name for term in summary.terms))[-fitted.coef.shape[1] :]
        path = partial(training.draw_path, fitted.tuning, names, summary.classes)
        pictures.append(Picture("penalty_path", path))
    losses = Picture("loss_curves", partial(training.loss_curves, fitted.history))
    return pictures or [losses]


def write_overview(
    path: str | os.PathLike[str],
    summary: Summary,
    fitted: Fitted,
    rows: ModelRows | None,
    title: str | None = None,
) -> None:
    """Write the pictures that suit a model as one figure."""
    image_format(path)
    if rows is not None:
        summary = replace(summary, target=str(target_name(rows.encoding)))
    pictures = overview_pictures(summary, fitted, rows)
    n_columns = min(len(pictures), 2 if len(pictures) == 4 else 3)
    n_rows = -(-len(pictures) // n_columns)
    figure = Figure((PANEL[0] * n_columns, PANEL[1] * n_rows + 0.4), layout="constrained")
    title = style.short(title or heading(summary), 44 * n_columns)
    figure.suptitle(title, fontsize=13, **style.literal())
    # Each panel is laid out alone, so that one's long labels do not squeeze its whole column.
    panels = figure.subfigures(n_rows, n_columns, squeeze=False).ravel()
    for picture, panel in zip(pictures, panels, strict=False):
        picture.add_to(panel)
    save(figure, path)


def _shape(data: PlotData) -> Callable[..., Any] | None:
    """Return the picture that shows the whole of a model of one column or two, if there is one."""
    if _has_surface(data):
        return shapes.decision_regions if data.classes else shapes.fitted_plane
    if data.X is None or data.X.shape[1] != 1 or len(data.classes) > 2:
        return None
    return shapes.sigmoid_curve if data.classes else shapes.fitted_line


def _has_surface(data: PlotData) -> bool:
    """Whether two columns span a plane: neither is an indicator, nor a curve of the other."""
    if data.X is None or data.X.shape[1] != 2:
        return False
    if min(len(np.unique(column)) for column in data.X.T) <= 2:
        return False
    first, second = data.X.T
    return min(_turns(first, second), _turns(second, first)) > 2


def _turns(x: Array, y: Array) -> int:
    """Return how often y changes direction as x rises: once for x², and never for log x."""
    steps = np.diff(y[np.lexsort((y, x))])
    return int(np.count_nonzero(np.diff(np.sign(steps[steps != 0]))))
