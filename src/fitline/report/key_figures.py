"""The few figures on the quality of a fit that are worth reading first."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from fitline.design.encoding import Encoding
from fitline.findings.notation import Notation, decimals_for
from fitline.findings.outcome_scale import target_name
from fitline.inference.summary import Summary
from fitline.language import Message


class KeyFigure(NamedTuple):
    value: str
    meaning: str


def _percent(share: float) -> str:
    return ">99.9%" if 0.999 < share < 1 else f"{share:z.1%}" if share > -10 else "<-1000%"


def key_figures(encoding: Encoding, summary: Summary) -> Iterator[KeyFigure]:
    """They are of the held-out rows, if there are any."""
    metrics = summary.test_metrics or summary.metrics
    known = {key: v for key, v in metrics.items() if isinstance(v, float) and math.isfinite(v)}
    name = target_name(encoding)

    def figure(value: str, meaning: str) -> KeyFigure:
        if summary.test_metrics:
            meaning = Message("{text} ({aside})", text=meaning, aside=Message("held-out rows"))
        return KeyFigure(value, meaning)

    if "share_below" in known:
        yield figure(
            _percent(known["share_below"]), Message("of the rows lie below the prediction")
        )
    elif (explained := summary.statistics.get("pseudo_r2")) is not None and "r2" in known:
        # R² would credit the columns with what an exposure explains, and follow the largest rows.
        yield KeyFigure(
            _percent(explained), Message("of the deviance is explained: the counterpart of R²")
        )
    elif "r2" in known:
        yield figure(
            _percent(known["r2"]), Message("of the variation in {name} is explained", name=name)
        )
    if (within := summary.statistics.get("within_r2")) is not None:
        yield KeyFigure(
            _percent(within), Message("of what varies within the absorbed groups is explained")
        )
    if "mae" in known:
        notation = Notation.of_column(encoding.conventions, name)
        notation = Notation("%") if summary.family.response.is_share else notation
        miss = notation.difference(known["mae"], decimals_for(known["mae"] * notation.multiple, 3))
        yield figure(miss, Message("is the average miss in {name}", name=name))
    if "accuracy" in known:
        yield figure(_percent(known["accuracy"]), Message("of the rows are classified right"))
        sizes = [sum(row) for row in metrics["confusion"]]  # an accuracy means little without this
        yield figure(
            _percent(max(sizes) / sum(sizes)),
            Message("would be, by always guessing the commonest class"),
        )
    if "roc_auc" in known:
        yield figure(
            f"{known['roc_auc']:.3f}", Message("ROC AUC: 0.5 is guessing, and 1 is perfect")
        )
    if "mean_class_error" in known:
        yield figure(f"{known['mean_class_error']:.2f}", Message("classes is the average miss"))
