"""What differs among databases.

One bad row must not abort a query, so each operation is written to be safe for any argument, with
the result that IEEE 754 gives. NULL stands for NaN. MySQL has no infinity, so that is NULL too.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp

from fitline.errors import InputError
from fitline.text import listing

# In these, x and y stand for the arguments. PostgreSQL refuses a result that underflows to 0, so
# a power stops short of that.
_TEMPLATES = {
    "+": "x + y",
    "-": "x - y",
    "*": "x * y",
    "divide": "CASE WHEN y = 0 THEN x * infinity ELSE x / y END",
    "/": "x / y",
    "negate": "-x",
    "**": """CASE
        WHEN NOT (ABS(x) <= infinity AND ABS(y) <= infinity) THEN NULL
        WHEN x = 0 THEN CASE WHEN y > 0 THEN 0e0 WHEN y = 0 THEN 1e0 WHEN y < 0 THEN infinity END
        WHEN x < 0 AND y <> CASE WHEN ABS(y) < 1e18 THEN FLOOR(y) ELSE y END THEN NULL
        WHEN y * LN(ABS(x)) > 709.78 THEN infinity * POWER(SIGN(x), y)
        WHEN y * LN(ABS(x)) < -700 THEN 0e0
        ELSE POWER(x, y) END""",
    "<": "x < y",
    "<=": "x <= y",
    "==": "x = y",
    "abs": "ABS(x)",
    "floor": "CASE WHEN ABS(x) < 1e18 THEN FLOOR(x) ELSE x END",  # Spark's FLOOR is an integer
    "log": "CASE WHEN x > 0 THEN LN(x) WHEN x = 0 THEN -infinity END",
    "exp": "CASE WHEN x > 709.78 THEN x * infinity WHEN x < -700 THEN 0e0 ELSE EXP(x) END",
    "sqrt": "CASE WHEN x >= 0 THEN SQRT(x) END",
    "sin": "CASE WHEN ABS(x) < 1e308 THEN SIN(x) END",
    "cos": "CASE WHEN ABS(x) < 1e308 THEN COS(x) END",
    # Of two cells as text, and then as they are: 1 and 1.0 agree, and no collation has a say.
    "same": "CASE WHEN x = y OR (a = b AND LOWER(x) = UPPER(x)) THEN 1e0 ELSE 0e0 END",
    "infinity": "CAST('Infinity' AS DOUBLE)",
    "literal": "x",
    "text key": "x",  # in the first row of a joined table, which sets its column's type
    "choice of literals": "x",
    "numbers": "CAST(x AS DOUBLE)",
}
# A space, a tab, the line ends, a no-break space and an ideographic one.
_SPACES = (32, 9, 10, 13, 160, 12288)
_PADDING = " || ".join(f"CHR({code})" for code in _SPACES)
_VIA_TEXT = """CASE LOWER(CAST(x AS TEXT)) WHEN 'true' THEN 1 WHEN 'false' THEN 0
    ELSE CAST(CAST(x AS TEXT) AS DOUBLE) END"""


class Layout(Enum):
    """How a statement keeps its intermediate results out of its output, beside unknown columns."""

    EXCEPT = "a chain of WITH clauses, and then SELECT * EXCEPT"
    LATERAL = "a lateral subquery for each step"
    SUBQUERY = "a chain of WITH clauses within one correlated subquery"


@dataclass(frozen=True, eq=False)
class Engine:
    """Its `templates` read a cell as "text", which is trimmed and has no collation, or as "dates"."""

    name: str  # sqlglot's
    title: str
    layout: Layout
    templates: Mapping[str, str] = field(default_factory=dict)
    ignores_case: bool = True  # of quoted names
    has_infinity: bool = True
    is_fenced: bool = False  # whether it takes OFFSET 0 to keep a step from being inlined
    keeps_order: bool = False  # whether users rely on the rows' order, which a join would change
    most_tables: int = 1000
    most_characters: int = 60_000_000

    @cache  # noqa: B019, since there are only seven
    def _parsed(self, name: str) -> Any:
        templates = _TEMPLATES | dict(self.templates)
        text = templates.get(name) or templates[name.removesuffix(" or booleans")]
        tree = sqlglot.parse_one(text, read=self.name)
        for column in list(tree.find_all(exp.Column)):
            if column.name == "infinity":
                column.replace(self.filled("infinity"))
        for call in list(tree.find_all(exp.Chr)):  # which sqlglot would spread over several lines
            if len(call.expressions) == 1:
                call.replace(exp.Anonymous(this="CHR", expressions=call.expressions))
        return tree

    def uses(self, name: str, argument: str) -> int:
        """Return how often a template repeats an argument."""
        return sum(column.name == argument for column in self._parsed(name).find_all(exp.Column))

    def filled(self, name: str, **arguments: Any) -> Any:
        """Return a template with trees in the place of its arguments."""
        template, used = self._parsed(name), set()
        if isinstance(template, exp.Column):
            return arguments[template.name]
        tree = template.copy()
        for column in [found for found in tree.find_all(exp.Column) if found.name in arguments]:
            argument = arguments[column.name]
            argument = argument.copy() if column.name in used else argument
            used.add(column.name)
            is_operand = isinstance(column.parent, (exp.Binary, exp.Neg))
            column.replace(bracketed(argument) if is_operand else argument)
        return tree


def bracketed(tree: Any) -> Any:
    return exp.Paren(this=tree) if isinstance(tree, (exp.Binary, exp.Neg)) else tree


_ENGINES = (
    Engine(
        "sqlite",
        "SQLite",
        Layout.SUBQUERY,
        {
            "infinity": "9e999",
            # Any column may hold text, which a cast would take for 0. Infinity voids the row.
            "numbers": """CASE WHEN CAST(x AS REAL) = x OR TYPEOF(x) = 'integer' THEN CAST(x AS REAL)
                WHEN TRIM(x) <> '' THEN infinity END""",
            "text": f"COALESCE(TRIM(CAST(x AS TEXT), CHAR{_SPACES}), '')",
            "dates": """CASE WHEN x LIKE '____-__-__%' AND JULIANDAY(x) IS NOT NULL
                THEN ROUND((JULIANDAY(x) - 2440587.5) * 864e5) / 864e5
                WHEN TRIM(x) <> '' THEN infinity END""",
        },
        is_fenced=True,
    ),
    Engine(
        "duckdb",
        "DuckDB",
        Layout.EXCEPT,
        {
            "text": f"COALESCE(TRIM(DECODE(ENCODE(CAST(x AS TEXT))), {_PADDING}), '')",
            "dates": "EPOCH_US(CAST(x AS TIMESTAMP)) / 864e8",
        },
        keeps_order=True,
    ),
    Engine(
        "postgres",
        "PostgreSQL",
        Layout.LATERAL,
        {
            "choice of literals": "CAST(x AS DOUBLE)",
            "numbers or booleans": _VIA_TEXT,
            "text": f"""COALESCE(BTRIM(CAST(x AS TEXT) COLLATE "C", {_PADDING}), '')""",
            "dates": "CAST(EXTRACT(EPOCH FROM x) AS DOUBLE) / 86400",
        },
        ignores_case=False,
        is_fenced=True,
    ),
    Engine(
        "mysql",
        "MySQL",
        Layout.LATERAL,
        {
            "infinity": "NULL",
            # An index serves only a comparison in its own collation.
            "text key": "CONVERT(x USING utf8mb4) COLLATE utf8mb4_bin",
            "text": """COALESCE(REGEXP_REPLACE(CONVERT(x USING utf8mb4) COLLATE utf8mb4_bin,
                '^[[:space:]]+|[[:space:]]+$', ''), '')""",
            "dates": "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', x) / 864e8",
        },
        has_infinity=False,
        most_tables=61,
    ),
    Engine(
        "bigquery",
        "BigQuery",
        Layout.EXCEPT,
        {
            "numbers or booleans": _VIA_TEXT,
            "text": "COALESCE(TRIM(COLLATE(CAST(x AS STRING), '')), '')",
            "dates": "UNIX_MICROS(CAST(x AS TIMESTAMP)) / 864e8",
        },
        most_characters=1_024_000,
    ),
    Engine(
        "snowflake",
        "Snowflake",
        Layout.EXCEPT,
        {
            "infinity": "CAST('inf' AS DOUBLE)",
            "literal": "CAST(x AS DOUBLE)",
            "numbers or booleans": _VIA_TEXT,
            "text": f"COALESCE(TRIM(COLLATE(CAST(x AS TEXT), ''), {_PADDING}), '')",
            "dates": "CAST(DATE_PART(EPOCH_MICROSECOND, x) AS DOUBLE) / 86400000000",
        },
        ignores_case=False,
    ),
    Engine(
        "spark",
        "Spark",
        Layout.LATERAL,
        {
            "text": r"""COALESCE(REGEXP_REPLACE(CAST(CAST(CAST(x AS STRING) AS BINARY) AS STRING),
                '^[\\h\\v]+|[\\h\\v]+$', ''), '')""",
            "dates": "UNIX_MICROS(CAST(x AS TIMESTAMP)) / 864e8",
        },
    ),
)


def engine_named(dialect: object) -> Engine:
    for engine in _ENGINES:
        if str(dialect).lower() in (engine.name, engine.title.lower()):
            return engine
    names = listing([engine.name for engine in _ENGINES])
    raise InputError(f"dialect must be one of {names}, not {dialect!r}.")
