"""What the user asked to fit, resolved against the names in a table's header."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fitline.design.design import Design, plain
from fitline.design.encoding import Encoding
from fitline.design.rows import Split
from fitline.errors import InputError
from fitline.reading import Table
from fitline.reading.columns import Label


@dataclass(frozen=True)
class Request:
    """The arguments of `fitline.fit` that concern the table. Making one checks it."""

    target: str | None = None
    formula: str | None = None
    kind: str | None = None
    drop: Sequence[str] = ()
    weights: str | None = None
    counts: str | None = None
    cluster: str | None = None
    unseen: str = "error"
    split: Split | None = None
    intercept: bool = True
    event: Label | None = None
    trials: str | None = None
    where: str | None = None
    missing: str = "drop"

    def __post_init__(self) -> None:
        if (self.target is None) == (self.formula is None):
            raise InputError(
                "Give either a target, such as target='price', or a formula, such as "
                "formula='price ~ area + city', and not both."
            )
        for role in ("target", "weights", "counts", "cluster"):
            if not isinstance(value := getattr(self, role), (str, int, type(None))):
                raise InputError(
                    f"{role} must be the name of a column, not a {type(value).__name__}. "
                    "Add the values to the table as a column."
                )
        if (self.event, self.trials, self.where, self.missing) != (None, None, None, "drop"):
            raise InputError("event, trials, where and missing are not available yet.")
        if self.unseen not in ("error", "missing"):
            raise InputError(f"unseen must be 'error' or 'missing', not {self.unseen!r}.")

    def resolve(self, table: Table) -> tuple[Encoding, tuple[str, ...]]:
        """Return an encoding yet without levels, and the columns not asked for by name."""

        def find(name: object) -> str:
            return table.find(str(name))

        weights, counts, cluster = (
            None if name is None else find(name)
            for name in (self.weights, self.counts, self.cluster)
        )
        dropped = {find(name) for name in self.drop}
        excluded = {weights, counts, cluster, *dropped}
        available = [name for name in table.names if name not in excluded]
        if self.formula is None:
            design, wildcards = self._every_column(find(self.target), available)
        else:
            from fitline.design.formula import parse_formula

            design, wildcards = parse_formula(self.formula, find, available)
        for name in dropped.intersection((*design.inputs, *design.target.expression.columns)):
            raise InputError(f"Column {name!r} is both dropped and used. Take it out of drop.")
        design = replace(design, intercept=design.intercept and self.intercept)
        return Encoding(design, weights, counts, cluster, self.unseen), wildcards

    def _every_column(self, target: str, names: list[str]) -> tuple[Design, tuple[str, ...]]:
        others = tuple(name for name in names if name != target)
        terms = tuple((name,) for name in others)
        return Design(plain(target), tuple(map(plain, others)), terms), others
