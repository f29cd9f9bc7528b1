"""Puts the joins and the steps together, so that the result has no column but the table's own and
the predictions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlglot import exp

from fitline.errors import InputError
from fitline.export.description import Description, as_unicode, fresh_names
from fitline.export.sql.engines import Engine, Layout, engine_named
from fitline.export.sql.steps import JoinedTable, Steps
from fitline.export.sql.trees import ROWS, Trees, chained, identifier, in_runs
from fitline.reading.columns import Label

# PostgreSQL selects at most 1,664 columns at a time, and SQLite 2,000.
WIDEST_LATERAL, WIDEST_SUBQUERY = 1500, 2000
MOST_VALUES_ROWS = 10_000  # Snowflake limits them


@as_unicode()
def select_statement(description: Description, table: str, schema: str | None, dialect: str) -> str:
    engine, source = engine_named(dialect), _table(table, schema)
    _check_names(list(description.columns), engine)
    classes = description.classes or ()
    names = description.output_names(["prediction", *(f"probability_{label}" for label in classes)])
    nodes = [description.prediction, *description.probabilities[: len(classes)]]
    trees, fresh = Trees(engine), fresh_names([table, *description.columns])
    builder = _Statement(Steps(nodes, trees, fresh), engine, fresh, source)
    select, results = builder.laid_out()
    if classes:
        results[0] = _label_at(results[0], classes, trees)
    for tree, name in zip(results, names, strict=True):
        select.append("expressions", exp.Alias(this=tree, alias=identifier(name)))
    text = select.sql(dialect=engine.name, pretty=True, copy=False).encode().decode()
    if len(text) > engine.most_characters:
        raise InputError(
            f"The statement would have {len(text):,} characters, and the limit for {engine.title} is "
            f"{engine.most_characters:,}. Export to ONNX, or merge rare levels and fit again."
        )
    return text


def _table(table: str, schema: str | None) -> exp.Table:
    if not (isinstance(table, str) and table):
        raise InputError(f"table must be the name of a table or a view, not {table!r:.80}.")
    places = schema.split(".") if isinstance(schema, str) else []
    if schema is not None and not (0 < len(places) <= 2 and all(places)):
        raise InputError(f"schema must be like 'sales' or 'warehouse.sales', not {schema!r:.80}.")
    parts = zip(("this", "db", "catalog"), [table, *places[::-1]], strict=False)
    return exp.Table(**{part: identifier(name) for part, name in parts})


def _check_names(names: Sequence[str], engine: Engine) -> None:
    seen: dict[str, str] = {}
    for name in names if engine.ignores_case else ():
        # SQLite and DuckDB fold only ASCII, and `bytes.lower` does the same.
        if (other := seen.setdefault(name.encode().lower().decode(), name)) != name:
            raise InputError(
                f"{engine.title} cannot tell the columns {other!r} and {name!r} apart. Rename one, "
                "and fit again."
            )


def _label_at(position: Any, classes: Sequence[Label], trees: Trees) -> exp.Case:
    are_text = any(isinstance(label, str) for label in classes)
    labels = [trees.literal(str(label)) if are_text else exp.convert(label) for label in classes]
    ifs = [exp.If(this=exp.convert(k), true=label) for k, label in enumerate(labels)]
    return exp.Case(this=position, ifs=ifs)


class _Statement:
    def __init__(
        self, steps: Steps, engine: Engine, fresh: Callable[[], str], source: exp.Table
    ) -> None:
        self.steps, self.engine, self.fresh, self.source = steps, engine, fresh, source
        self.clauses: list[exp.CTE] = []

    def laid_out(self) -> tuple[exp.Select, list[Any]]:
        """Return the SELECT of the table's own columns, and the trees of the outputs within it."""
        if self.engine.layout == Layout.EXCEPT:
            select, results = self._with_except()
        else:
            select = self._joined([exp.Column(this=exp.Star(), table=exp.to_identifier(ROWS))])
            is_lateral = self.engine.layout == Layout.LATERAL
            results = self._laterally(select) if is_lateral else self._in_a_subquery(select)
        return _with(self.clauses, select), results

    def _clause(self, query: Any, clauses: list[exp.CTE], columns: Sequence[str] = ()) -> exp.Table:
        """Add a WITH clause, and return the table that it makes."""
        clauses.append(exp.CTE(this=query, alias=_alias(name := self.fresh(), columns)))
        return exp.Table(this=exp.to_identifier(name))

    def _joined(self, columns: list[Any]) -> exp.Select:
        select = _select(columns, _as_rows(self.source))
        for table in self.steps.tables:
            on = self.engine.filled("==", x=exp.column(table.columns[0]), y=table.key)
            select.append("joins", exp.Join(this=self._values(table), side="LEFT", on=on))
        return select

    def _values(self, table: JoinedTable) -> exp.Table:
        parts: list[Any] = []
        for start in range(0, len(table.rows), MOST_VALUES_ROWS):
            rows = table.rows[start : start + MOST_VALUES_ROWS]
            if rows[0][0].is_string:
                rows[0][0] = self.engine.filled("text key", x=rows[0][0])
            if self.engine.name == "bigquery":  # which has no VALUES
                pairs = zip(rows[0], table.columns, strict=True)
                rows[0] = [
                    exp.Alias(this=tree, alias=exp.to_identifier(name)) for tree, name in pairs
                ]
                tuples = [exp.Tuple(expressions=row) for row in rows[1:]]
                array = exp.Array(expressions=[exp.Struct(expressions=rows[0]), *tuples])
                source: Any = exp.Unnest(expressions=[array])
            else:
                values = exp.Values(expressions=[exp.Tuple(expressions=row) for row in rows])
                names = table.columns * (self.engine.name != "sqlite")  # where they cannot stand
                source = exp.Subquery(this=values, alias=_alias(self.fresh(), names))
            parts.append(_select([exp.Star()], source))
        query = parts[0]
        for part in parts[1:]:
            query = exp.Union(this=query, expression=part, distinct=False)
        return self._clause(query, self.clauses, table.columns * (self.engine.name != "bigquery"))

    def _with_except(self) -> tuple[exp.Select, list[Any]]:
        helpers = [name for table in self.steps.tables for name in table.columns]
        order = self.fresh() if helpers and self.engine.keeps_order else None
        if order:
            count = _named({order: exp.Window(this=exp.RowNumber())})
            self.source = self._clause(_select([exp.Star(), *count], self.source), self.clauses)
            helpers.append(order)
        select = self._joined([exp.Star()])
        for step in self.steps.steps:
            select.set("expressions", [exp.Star(), *_named(step)])
            select = _select([], _as_rows(self._clause(select, self.clauses)))
            helpers += step
        select.set("expressions", [exp.Star(except_=list(map(exp.column, helpers)))])
        return select.order_by(order, copy=False) if order else select, self.steps.outputs

    def _laterally(self, select: exp.Select) -> list[Any]:
        for step in self.steps.steps:
            columns = _named(step)
            for start in range(0, len(columns), WIDEST_LATERAL):
                query = self._fenced(_select(columns[start : start + WIDEST_LATERAL], None))
                lateral = exp.Lateral(this=exp.Subquery(this=query), alias=_alias(self.fresh()))
                select.append("joins", exp.Join(this=lateral, kind="CROSS"))
        if (count := len(select.args.get("joins", ()))) >= self.engine.most_tables:
            raise InputError(
                f"The formula takes {count} steps in {self.engine.title}, whose limit is "
                f"{self.engine.most_tables - 1}. Compute its most deeply nested term as a column."
            )
        return self.steps.outputs

    def _in_a_subquery(self, select: exp.Select) -> list[Any]:
        """A subquery gives one value, so several go through a JSON array, with all their digits."""
        outputs = self.steps.outputs
        if len(outputs) == 1:
            return [self._subquery(outputs[0])]
        parts: list[Any] = [exp.Literal.string("[[")]
        for k, tree in enumerate(outputs, 1):
            digits = _call("REPLACE", _call("QUOTE", tree), *map(exp.convert, ("NULL", "null")))
            parts += [digits, exp.Literal.string("," if k < len(outputs) else "]]")]
        array = self._subquery(in_runs(parts, lambda run: chained(exp.DPipe, run)))
        rows = exp.Table(this=_call("JSON_EACH", array), alias=_alias(name := self.fresh()))
        select.append("joins", exp.Join(this=rows, kind="CROSS"))
        paths = (exp.Literal.string(f"$[{k}]") for k in range(len(outputs)))
        return [_call("JSON_EXTRACT", exp.column("value", name), path) for path in paths]

    def _subquery(self, result: Any) -> Any:
        """Return a tree after its steps, each of which hands on only what a later one needs."""
        steps, needed, handed_on = self.steps.steps, _names_in([result]), []
        for k in reversed(range(len(steps))):
            handed_on.append([name for step in steps[:k] for name in step if name in needed])
            needed |= _names_in(list(steps[k].values()))
        clauses: list[exp.CTE] = []
        source = None
        for step, names in zip(steps, reversed(handed_on), strict=True):
            if (width := len(step) + len(names)) > WIDEST_SUBQUERY:
                raise InputError(
                    f"The model needs {width:,} values at once, and {self.engine.title} holds "
                    f"{WIDEST_SUBQUERY:,}. Export to DuckDB or ONNX."
                )
            query = _select([*map(exp.column, names), *_named(step)], source)
            source = self._clause(self._fenced(query), clauses)
        return exp.Subquery(this=_with(clauses, _select([result], source)))

    def _fenced(self, select: exp.Select) -> exp.Select:
        return select.offset(0, copy=False) if self.engine.is_fenced else select


def _select(columns: list[Any], source: Any) -> exp.Select:
    return exp.Select(expressions=columns, from_=source and exp.From(this=source))


def _with(clauses: list[exp.CTE], select: exp.Select) -> exp.Select:
    select.set("with_", exp.With(expressions=clauses) if clauses else None)
    return select


def _alias(name: str, columns: Sequence[str] = ()) -> exp.TableAlias:
    return exp.TableAlias(
        this=exp.to_identifier(name), columns=list(map(exp.to_identifier, columns))
    )


def _as_rows(table: exp.Table) -> exp.Table:
    table.set("alias", _alias(ROWS))
    return table


def _named(trees: Mapping[str, Any]) -> list[Any]:
    return [exp.Alias(this=tree, alias=exp.to_identifier(name)) for name, tree in trees.items()]


def _call(name: str, *arguments: Any) -> exp.Anonymous:
    return exp.Anonymous(this=name, expressions=list(arguments))


def _names_in(trees: Sequence[Any]) -> set[str]:
    return {column.name for tree in trees for column in tree.find_all(exp.Column)}
