"""The pictures that suit a model, which `fitline fit --plot` and the report both show."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure, SubFigure

from fitline.fitting.fitted import Fitted
from fitline.inference.display import heading
from fitline.inference.summary import Summary
from fitline.linalg.arrays import Array
from fitline.plot import classes, errors, shapes, style, terms, training
from fitline.plot.files import image_format, inline_svg, save
from fitline.plot.scene import Scene, scene_of_preview

if TYPE_CHECKING:
    from fitline.inference.preview import Preview

PANEL = (4.9, 3.7)  # inches


class Picture(NamedTuple):
    """`name` is that of the public function, and `draw(ax=...)` calls it."""

    name: str
    draw: Callable[..., Any]

    def add_to(self, figure: Figure | SubFigure) -> None:
        projection = "3d" if self.name == "fitted_plane" else None
        self.draw(ax=figure.add_subplot(projection=projection))

    def as_svg(self) -> str:
        figure = Figure(PANEL, layout="constrained")
        self.add_to(figure)
        return inline_svg(figure, self.name)


def suitable_pictures(summary: Summary, fitted: Fitted, preview: Preview | None) -> list[Picture]:
    """Return the pictures that can be drawn, the most telling first."""
    pictures = []
    if preview is not None:
        scene = scene_of_preview(summary, fitted, preview)
        suitable = _of_classes(scene) if summary.classes else _of_amounts(scene)
        pictures = [Picture(draw.__name__, partial(draw, scene)) for draw in suitable]
    if summary.classes:
        pictures.insert(1, Picture("confusion_matrix", partial(classes.summary_confusion, summary)))
    # Beside its own curve, a single coefficient says nothing new.
    if len(terms.drawable_terms(summary)) > (0 if preview is None else 1):
        pictures.insert(1, Picture("coefficients", partial(terms.coefficients, summary)))
    if fitted.tuning is not None:
        names = list(dict.fromkeys(term.name for term in summary.terms))[-fitted.coef.shape[1] :]
        path = partial(training.draw_path, fitted.tuning, names, summary.classes)
        pictures.append(Picture("validation_curve", partial(training.validation_curve, fitted)))
        pictures.append(Picture("penalty_path", path))
    if not (summary.converged and pictures):
        pictures.append(Picture("loss_curves", partial(training.loss_curves, fitted.history)))
    return pictures


def write_overview(
    path: str | os.PathLike[str], summary: Summary, fitted: Fitted, preview: Preview | None
) -> None:
    """Write the pictures that suit a model as one figure. Without `preview`, none shows rows."""
    image_format(path)
    pictures = suitable_pictures(summary, fitted, preview)
    n_columns = min(len(pictures), 2 if len(pictures) == 4 else 3)
    n_rows = -(-len(pictures) // n_columns)
    figure = Figure((PANEL[0] * n_columns, PANEL[1] * n_rows + 0.4), layout="constrained")
    figure.suptitle(style.short(heading(summary), 44 * n_columns), fontsize=13, **style.literal())
    # Each panel is laid out alone, so that one's long labels do not squeeze its whole column.
    panels = figure.subfigures(n_rows, n_columns, squeeze=False).ravel()
    for picture, panel in zip(pictures, panels, strict=False):
        picture.add_to(panel)
    save(figure, path)


def _has_surface(scene: Scene) -> bool:
    """Whether two columns span a plane: neither is an indicator, nor a curve of the other."""
    if scene.X is None or scene.X.shape[1] != 2:
        return False
    if min(len(np.unique(column)) for column in scene.X.T) <= 2:
        return False
    first, second = scene.X.T
    return min(_turns(first, second), _turns(second, first)) > 2


def _turns(x: Array, y: Array) -> int:
    """Return how often y changes direction as x rises: once for x², and never for log x."""
    steps = np.diff(y[np.lexsort((y, x))])
    return int(np.count_nonzero(np.diff(np.sign(steps[steps != 0]))))


def _of_amounts(scene: Scene) -> list[Callable[..., Any]]:
    first: Callable[..., Any] = errors.predictions
    if _has_surface(scene):
        first = shapes.fitted_plane
    elif scene.X is not None and scene.X.shape[1] == 1:
        first = shapes.fitted_line
    return [first, errors.residuals, errors.qq]


def _of_classes(scene: Scene) -> list[Callable[..., Any]]:
    binary, mixed = len(scene.classes) == 2, np.ptp(scene.y) > 0
    suits: dict[Callable[..., Any], Any] = {
        shapes.decision_regions: _has_surface(scene),
        shapes.sigmoid_curve: binary and not _has_surface(scene),
        classes.roc_curve: mixed,
        classes.precision_recall: binary and mixed,
        classes.calibration: True,
    }
    return [draw for draw, suitable in suits.items() if suitable]
