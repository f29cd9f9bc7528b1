"""The page's plain words on how to read its findings, pictures and tables."""

from collections.abc import Iterator, Mapping

from fitline.design.encoding import Encoding
from fitline.findings.analysis import Analysis
from fitline.findings.model_rows import RowSample
from fitline.findings.notation import UsersWord
from fitline.findings.outcome_scale import target_name
from fitline.findings.ranked import Support
from fitline.findings.wording import names_of
from fitline.inference.display.summary_tables import has_errors
from fitline.inference.summary import Summary
from fitline.language import Message

_CAPTIONS = {
    "predictions": Message("The closer the points lie to the line, the better the predictions."),
    "residuals": Message(
        "The errors should form an even band around zero. A curve means that the model misses a "
        "pattern; a funnel, that it is less precise for some rows than for others."
    ),
    "qq": Message(
        "Points along the line mean that the errors are close to normal. Ends that bend away mean "
        "outliers or skew."
    ),
    "binned_predictions": Message(
        "Rows are grouped by their prediction. Points near the dashed line mean that it is right on "
        "average, from the lowest to the highest. Bars are 95% intervals."
    ),
    "rootogram": Message(
        "Each bar hangs from the number of rows that the model expects. One that ends below zero "
        "has more rows than expected, and one that ends above it has fewer."
    ),
    "deviance_residuals": Message(
        "The points should form an even band around zero. Stripes are natural where the outcome "
        "takes few values."
    ),
    "share_below": Message(
        "Rows are grouped by their prediction. In each group, the share that lies below the "
        "prediction should be near the dashed line. Bars are 95% intervals."
    ),
    "cumulative_probabilities": Message(
        "The curves are the model's chances, and the dots are what happened in groups of similar "
        "rows. Dots far from their curve mean that one score does not suit every class."
    ),
    "confusion_matrix": Message(
        "Rows on the diagonal are classified right. Darker cells hold more of their true class."
    ),
    "roc_curve": Message(
        "The nearer the top left corner, the better the model ranks the rows. The dashed line is "
        "guessing."
    ),
    "precision_recall": Message("A higher threshold gives fewer false alarms and more misses."),
    "calibration": Message(
        "Points near the dashed line mean that the probabilities can be taken at face value. Bars "
        "are 95% intervals."
    ),
    "validation_curve": Message(
        "The loss on rows kept out of each trial fit. The dashed line is the penalty that was chosen."
    ),
    "loss_curves": Message(
        "The loss after each step of the solver. A curve that is still falling has not reached the "
        "optimum."
    ),
}


def caption(picture: str, summary: Summary) -> Message:
    if picture == "predictions" and (quantile := summary.family.predicted_quantile) is not None:
        return Message(
            "About {percent:g}% of the points should lie below the line, all along it.",
            percent=100 * quantile,
        )
    return _CAPTIONS[picture]


def before_findings(encoding: Encoding, summary: Summary, has_rows: bool) -> Iterator[str]:
    """Say what a reader must know to read even one of them."""
    absorbed = [effect.name for effect in encoding.fixed_effects]
    if has_rows:
        yield Message("The column that matters most comes first.")
    elif has_errors(summary):
        yield Message("The column with the clearest evidence comes first.")
    if absorbed:
        yield Message(
            "Each comparison is within the same {names}, with the other columns held equal.",
            names=names_of(absorbed),
        )
    elif len(encoding.design.inputs) > 1:
        yield Message("Each comparison holds the other columns equal.")
    if has_errors(summary) and not summary.perfect:
        yield Message("Brackets give {level:g}% confidence intervals.", level=100 * summary.level)
    else:
        yield Message(
            "This fit has no intervals or tests, so any of these differences may be chance."
        )
    if summary.method in ("penalised", "default_ridge"):
        yield Message("Its penalty makes differences smaller than the data alone would.")
    yield Message(
        "These are associations: they do not show that changing a column would change the outcome."
    )


def other_columns(others: Mapping[Support, list[str]], has_rows: bool) -> Iterator[str]:
    if names := [*others.get(Support.CLEAR, ()), *others.get(Support.UNTESTED, ())]:
        if has_rows:
            yield Message("These matter less: {names}.", names=names_of(names))
        else:
            yield Message("The table of coefficients also has {names}.", names=names_of(names))
    if names := others.get(Support.UNCLEAR, []):
        yield Message(
            "There is no clear association with {names}. That does not prove that there is none.",
            names=names_of(names, either=True),
        )
    if names := others.get(Support.ZERO, []):
        yield Message("The fit gives no weight to {names}.", names=names_of(names, either=True))
    if names := others.get(Support.ALIASED, []):
        yield Message(
            "The data cannot tell {names} apart from the rest of the model.",
            names=names_of(names, either=True),
        )


def _rows_text(sample: RowSample) -> Message:
    n, total = sample.chunk.n_rows, sample.drawn_from
    whole = Message("the {n:,} fitted rows", n=total)
    if sample.origin == "held-out":
        whole = Message("the {n:,} held-out rows", n=total)
    elif sample.origin == "given":
        whole = Message("the {n:,} rows of the table that was given for this report", n=total)
    return (
        whole if sample.is_whole else Message("a random sample of {n:,} of {rows}", n=n, rows=whole)
    )


def after_findings(analysis: Analysis | None) -> Iterator[str]:
    """Say how the numbers were found."""
    if analysis is None:
        yield Message(
            "This report was made from the model alone, which keeps no rows. For findings in the "
            "outcome's own units, ranked by size, and their pictures, make it again with the table: "
            "model.report(path, data), or fitline report MODEL DATA."
        )
        return
    rows, scale = analysis.rows, analysis.scale
    yield Message(
        "Each figure is the model's prediction averaged over {rows}, with one column set to the "
        "value named. Numbers are compared at round values near their quartiles, unless a curve "
        "calls for others.",
        rows=_rows_text(rows.sample),
    )
    if not rows.sample.is_whole:
        yield Message(
            "The coefficients come from all the fitted rows; averages over the whole table would "
            "differ a little from these."
        )
    if scale.exposure is not None:
        yield Message(
            "A rate is the predicted total divided by the total of {name}.",
            name=scale.exposure.name,
        )
    if rows.own_units is not None:
        yield Message(
            "The model is of {target}, and its predictions were turned back into {name}.",
            target=target_name(rows.encoding),
            name=scale.name,
        )
    if (quantile := rows.fitted.family.predicted_quantile) is not None:
        yield Message(
            "The prediction is the value that {percent:g}% of similar rows stay below.",
            percent=100 * quantile,
        )
    yield Message("Differences are found before rounding.")
    yield Message(
        "A bar shows how far predictions move when rows swap their values of that column."
    )


def about_effect_pictures(summary: Summary, has_numbers: bool, has_factors: bool) -> Iterator[str]:
    if has_errors(summary) and not summary.perfect:
        yield Message(
            "Each picture shows the average prediction with its {level:g}% confidence interval.",
            level=100 * summary.level,
        )
    else:
        yield Message("Each picture shows the average prediction.")
    if has_numbers:
        yield Message(
            "Faint dots are the data, adjusted for the other columns; extreme rows may lie outside "
            "the frame."
        )
    if has_factors:
        yield Message("A cross is a category's own figure in the data, with no adjustment.")


def about_fit(summary: Summary, analysis: Analysis | None) -> Iterator[str]:
    if summary.classes:
        yield Message(
            "Precision is the share of the rows given a class that belong to it, and recall the "
            "share of a class that is found. Log loss measures the probabilities themselves; lower "
            "is better."
        )
    elif summary.family.predicted_quantile is None:
        yield Message(
            "R-squared is the share of the variation that the model explains: 1 is perfect, and 0 "
            "is no better than the mean. The root mean squared error is a typical miss."
        )
    if summary.test_metrics:
        yield Message(
            "Held-out rows took no part in the fit, so they show what to expect of new data."
        )
    else:
        yield Message(
            "These figures come from the rows that were fitted, so new data will usually do worse."
        )
    if analysis is not None:
        yield Message("Points and curves show {rows}.", rows=_rows_text(analysis.rows.checked))


def about_coefficients(encoding: Encoding, summary: Summary) -> Iterator[str]:
    family, classes = summary.family, summary.classes or ()
    if family.ratio_name:
        yield Message(
            "The {ratio} is the factor for one more unit of a term, or for a category against its "
            "reference: 1 is no change.",
            ratio=family.ratio_name,
        )
    else:
        yield Message(
            "An estimate is the change in {name} for one more unit of a term, or for a category "
            "against its reference.",
            name=family.score_name or target_name(encoding),
        )
    if family.n_contrasts > 1:
        yield Message(
            "Each row compares the class after the arrow with {label}.", label=UsersWord(classes[0])
        )
    elif classes:
        yield Message("The coefficients are for {contrast}.", contrast=family.contrast(classes))
    if any(len(term) > 1 for term in encoding.design.terms):
        yield Message(
            "Where a column is in an interaction (×), its own rows hold only where the other column "
            "is zero or at its reference, and its joint test leaves the interaction out."
        )
    if any(factor.expression.is_basis for factor in encoding.design.factors):
        yield Message(
            "The numbered terms of a curve mean little one by one: read its joint test and its picture."
        )
    if has_errors(summary):
        yield Message(
            "Clear estimates are bold. A small p means that chance alone would rarely give such an "
            "estimate; it does not mean "
            "that the effect is large."
        )
