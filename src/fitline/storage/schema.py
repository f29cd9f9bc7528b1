"""The names in a model file: for each record, its keys, and the field that each one holds.

A key never changes. When a field is renamed, its key stays, as in `_keys("se", coef="estimate")`.
A new key needs a field with a default, which older files then get. A field's annotation says what
its value must be.
"""

from fitline.design.design import Design, Factor
from fitline.design.encoding import Encoding
from fitline.design.expressions import Expression
from fitline.design.fixed_effects import ConnectedSets, FixedEffect
from fitline.design.grouping import Grouping
from fitline.design.rows import Split
from fitline.families import FAMILIES
from fitline.fitting.fitted import Fingerprint, Fitted, Tuning
from fitline.inference.by_group import GroupSummaries
from fitline.inference.fingerprint import DataSums
from fitline.inference.summary import Summary
from fitline.inference.terms import Term, TermGroup
from fitline.inference.uncertainty import Uncertainty
from fitline.passes.factor import Dependence
from fitline.reading.conventions import Conventions
from fitline.separation.hold import Separation
from fitline.solvers.history import History
from fitline.storage.records import SavedEstimator, SavedGroups, SavedModel


def _keys(*lines: str, **renamed: str) -> dict[str, str]:
    """The `lines` list the keys that are also the names of their fields."""
    return {key: key for line in lines for key in line.split()} | renamed


SCHEMA: dict[type, dict[str, str]] = {
    SavedModel: _keys("encoding fitted summary split"),
    SavedGroups: _keys("groups encoding together codes shared_notes alone failed notes"),
    SavedEstimator: _keys("name parameters fitted classes feature_names attributes"),
    # From a table's rows to a matrix
    Encoding: _keys(
        "design weights counts cluster unseen conventions missing where time",
        "fixed_effects connected_sets",
    ),
    Design: _keys("target factors terms intercept offsets trials absorbed"),
    Factor: _keys(
        "name expression categorical reference levels ordered boolean missing_level shares"
    ),
    Expression: _keys("operation arguments column constants degree labels fill"),
    Conventions: _keys("dates units times answers earliest_year na not_na merged header"),
    FixedEffect: _keys("levels values average"),
    Grouping: _keys("columns labels keys"),
    ConnectedSets: _keys("effects sets"),
    Split: _keys("test_size seed by latest"),
    # The fit
    Fitted: _keys(
        "family coef intercept fit_intercept history fingerprint method aliased separation",
        "class_weights threshold tuning dependence route",
    ),
    History: _keys("loss stop_reason"),
    Fingerprint: _keys("n_rows weight loss slack"),
    Separation: _keys("complete infinite leading first_suffices"),
    Tuning: _keys("parameter grid losses measure best path"),
    Dependence: _keys("relations slack"),
    # Its inference
    Summary: _keys(
        "family n_rows n_dropped df_residual converged classes terms aliased separated statistics",
        "metrics cov level method target test_metrics notes uncertainty groups data intervals",
        "perfect",
    ),
    Term: _keys("name label coef se statistic p ci_low ci_high"),
    TermGroup: _keys("name factors columns"),
    Uncertainty: _keys("shift root sigma df first_terms less blind"),
    DataSums: _keys("rows columns"),
    GroupSummaries: _keys("family w shift root sums cov level threshold"),
    # A family also has the key "name".
    FAMILIES["gaussian"]: _keys("targets"),
    FAMILIES["binary"]: _keys("link"),
    FAMILIES["softmax"]: _keys("n_classes"),
    FAMILIES["binomial"]: _keys("link"),
    FAMILIES["poisson"]: _keys("link"),
    FAMILIES["negative_binomial"]: _keys("link theta"),
    FAMILIES["gamma"]: _keys("link"),
    FAMILIES["tweedie"]: _keys("link power"),
    FAMILIES["ordinal"]: _keys("n_classes cuts"),
    FAMILIES["quantile"]: _keys("quantile bandwidth"),
}
